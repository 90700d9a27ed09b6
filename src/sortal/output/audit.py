"""An audit that can be written to a file."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TextIO

from sortal.output.access import Sources
from sortal.output.files import Output, PathLike
from sortal.output.kinds import SUSPECTS
from sortal.output.writing import inert, text_format_for, text_output, to_json
from sortal.results.audit import AuditResult


@dataclass(frozen=True, repr=False)
class Audit(AuditResult):
    sources: Sources = field(default_factory=Sources, compare=False)

    @classmethod
    def of_questions(cls, audits: Mapping[str, "Audit"], sources: Sources) -> "Audit":
        """One audit of several questions, in which each suspect names its own."""
        each = list(audits.values())
        suspects = [replace(one, target=name) for name, own in audits.items() for one in own.suspects]
        return cls(
            each[0].source,
            max(one.rows for one in each),
            " and ".join(dict.fromkeys(one.method for one in each)),
            "; ".join(dict.fromkeys(one.scheme for one in each)),
            sorted(suspects, key=lambda one: -one.score),
            [conflict for one in each for conflict in one.conflicts],
            sorted((pair for one in each for pair in one.pairs), key=lambda pair: pair.separation),
            sources,
        )

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the suspect rows as .csv, .tsv, .jsonl or .json. If this fails, `path` is untouched.

        A file that is not an earlier list of suspects is replaced only with `overwrite`.
        """
        output_format = text_format_for(str(path), as_json=False)
        with text_output(Output(path, SUSPECTS, self.sources, overwrite)) as stream:
            self.write(stream, output_format)

    def write(self, stream: TextIO, output_format: str) -> None:
        if output_format == "jsonl":
            stream.writelines(f"{to_json(record)}\n" for record in self.records())
        elif output_format == "json":
            stream.write(f"{to_json(list(self.records()))}\n")
        else:
            headers, rows = self._cells(self.suspects)
            writer = csv.writer(stream, delimiter="," if output_format == "csv" else "\t")
            writer.writerows(map(inert, row) for row in (headers, *rows))
