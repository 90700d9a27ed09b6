"""Pin the names that the user docs show. Run it at each release: python -m tests.compatibility.names

A name that no release has documented needs no pin. Delete a pin only with an upgrade step in CHANGELOG.md.
"""

import inspect
import re
from pathlib import Path

import click

import sortal
from sortal import estimators
from sortal.cli.main import sortal as commands
from sortal.methods.registry import METHODS
from sortal.tuning.space import LAYERS, RULE_SETTINGS, SAMPLING, TEXT_SETTINGS

PINS = Path(__file__).with_name("documented-names.txt")


def present():
    """For each module, class, function, command and method: its attributes, parameters, flags or settings."""
    found = {}
    for module in (sortal, estimators):
        found[module.__name__] = set(module.__all__)
        for name in module.__all__:
            member = getattr(module, name)
            if module is estimators or inspect.isfunction(member) or member is sortal.Labeller:
                found[f"{name}()"] = _parameters(member)
            ours = [kind for kind in getattr(member, "__mro__", ()) if kind.__module__.startswith("sortal.")]
            found[name] = {a for kind in ours for a in (*vars(kind), *inspect.get_annotations(kind)) if a[0] != "_"}
            for attribute in found[name]:
                if module is sortal and inspect.isfunction(method := getattr(member, attribute, None)):
                    found[f"{name}.{attribute}()"] = _parameters(method)
    context = click.Context(commands)
    for name in commands.list_commands(context):
        options = [one for one in commands.get_command(context, name).params if isinstance(one, click.Option)]
        found[f"sortal {name}"] = {flag for one in options for flag in (*one.opts, *one.secondary_opts)}
    found["--method"] = set(METHODS)
    found["--set"] = {setting.name for setting in (*TEXT_SETTINGS, *RULE_SETTINGS, SAMPLING, LAYERS)}
    return found | {f"--method {name}": {setting.name for setting in kind.settings} for name, kind in METHODS.items()}


def _parameters(function):
    return {name for name, one in inspect.signature(function).parameters.items() if one.kind != one.VAR_KEYWORD} - {
        "self"
    }


def pinned():
    lines = (line.partition(": ") for line in PINS.read_text(encoding="utf-8").splitlines())
    return {owner: set(names.split()) for owner, _, names in lines}


def documented(pages):
    """Of the present names, those that one page shows as code together with their owner."""
    shown = [_words(" ".join(re.findall(r"(?s)```.*?```|`.*?`", page))) for page in pages]
    return {
        owner: {name for name in names if any(_words(f"{owner} {name}") <= words for words in shown)}
        for owner, names in present().items()
    }


def _words(code):
    """Keywords mirror flags, and an object is named after its class, so dashes and case do not count."""
    return {word.strip("_") for word in re.findall(r"\w+", code.lower().replace("-", "_"))} - {"sortal"}


def main():
    pages = [Path("README.md"), *(page for page in Path("docs").rglob("*.md") if page.name != "development.md")]
    pins, new = pinned(), documented(page.read_text(encoding="utf-8") for page in pages)
    merged = {owner: sorted(pins.get(owner, set()) | new.get(owner, set())) for owner in sorted(pins | new)}
    PINS.write_text("".join(f"{owner}: {' '.join(names)}\n" for owner, names in merged.items() if names), "utf-8")


if __name__ == "__main__":
    main()
