"""Records as JSON, and back, by the types of their fields."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import msgspec


def as_json(value: Any) -> Any:
    """Dicts and lists in place of records and tuples. Unlike msgspec's `to_builtins`, it keeps a `Message`."""
    if is_dataclass(value):
        value = {one.name: getattr(value, one.name) for one in fields(value)}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: as_json(one) for name, one in value.items()}
    return list(map(as_json, value)) if isinstance(value, list | tuple) else value


def checked_fields(record: type, saved: Mapping[str, Any]) -> dict[str, Any]:
    """The record's fields that were saved, each as its declared type. One that does not fit raises `ValueError`."""
    return {one.name: msgspec.convert(saved[one.name], one.type) for one in fields(record) if one.name in saved}
