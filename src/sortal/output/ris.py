"""Bibliographic records as RIS, each with its decision as a keyword."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from sortal.errors import InputError, listed
from sortal.output.files import Kind
from sortal.reading.raw.cells import as_text
from sortal.reading.raw.names import folded
from sortal.reading.raw.references import DECISION, LISTS, PROBABILITY, RIS, TAGS, TEXTS, as_row
from sortal.results.predictions import Answered


def ris_record(cells: Mapping[str, Any], decisions: Sequence[str], note: str = "") -> str:
    """The text of one record, from a row that was read from an export, or from any row with a title."""
    texts = {folded(name): as_text(cell) for name, cell in cells.items()}
    if not texts.keys() & {"title", "abstract"}:
        raise InputError(
            f"RIS is for papers, and these rows have no column 'title' or 'abstract', only {listed(cells)}. "
            "End the output's name with .csv."
        )
    own = [(line[:2], line[6:]) for line in texts.get(RIS, "").split("\n") if line[2:6] == "  - "]
    held = as_row(own)
    # What the record's own lines lack: its title and abstract, and whatever a duplicate filled in.
    added = [
        (tags[0], value)
        for name, tags in TAGS.items()
        if (text := texts.get(name, "")) and (text != held[name] if name in TEXTS else not held[name])
        for value in (text.split(";") if name in LISTS else [text])
    ]
    if held["year"] and not any(tag in ("PY", "Y1") for tag, _ in own):
        added.append(("PY", str(held["year"])))
    fields = [("TY", dict(own).get("TY", "JOUR")), *added, *(field for field in own if field[0] not in ("TY", "ER"))]
    fields += [*(("KW", DECISION + decision) for decision in decisions), *[("N1", note)] * bool(note), ("ER", "")]
    # A line break in a value could start a field. The format's own line ending is CRLF.
    return "".join(f"{tag}  - {' '.join(value.strip().splitlines())}\r\n" for tag, value in fields) + "\r\n"


def write_ris(chunks: Iterable[Answered], stream: TextIO, labels: Sequence[str] = ()) -> None:
    """Write the kept columns as records. A note has the probabilities of the answer, and of those `labels`."""
    for chunk in chunks:
        for answer in chunk.records(1, labels):
            chances = ", ".join(f"{name} {chance:.4f}" for name, chance in answer["probabilities"].items())
            stream.write(ris_record(answer["kept"], answer["labels"], PROBABILITY + chances))


def _each_record_has(line: str) -> Callable[[Path], bool]:
    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            is_ris = file.read(6) == b"TY  - "
            *records, rest = (file.read() if is_ris else b"?").decode(errors="replace").split("\r\nER  - \r\n\r\n")
        lasts = [record.rpartition("\r\n")[2] for record in records]
        return not rest and all(last.startswith(line) for last in lasts)

    return recognises


PREDICTED = Kind("RIS file of answers", _each_record_has(f"N1  - {PROBABILITY}"))
DECIDED = Kind("RIS file of decisions", _each_record_has(f"KW  - {DECISION}"))
