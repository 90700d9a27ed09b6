"""Write columns in each format that Sortal reads, by other means than Sortal's."""

import csv
import gzip
import io
import json
import zipfile

import polars
from xlsxwriter import Workbook


def rows_of(columns):
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def delimited(rows, encoding="utf-8", **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue().encode(encoding)


def _records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def json_lines(rows):
    return "".join(f"{json.dumps(record, ensure_ascii=False)}\n" for record in _records(rows)).encode()


def json_array(rows):
    return json.dumps(_records(rows), indent=1).encode()


def parquet(rows):
    out = io.BytesIO()
    polars.DataFrame(_records(rows)).write_parquet(out)
    return out.getvalue()


def workbook(rows):
    out = io.BytesIO()
    with Workbook(out, {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return out.getvalue()


def arff(rows):
    def cell(value):
        if not isinstance(value, str):
            return repr(value)
        return "'" + value.translate({92: "\\\\", 39: "\\'", 10: "\\n", 13: "\\r", 9: "\\t"}) + "'"

    kinds = ("string" if isinstance(value, str) else "numeric" for value in rows[1])
    header = [f"@attribute {cell(name)} {kind}" for name, kind in zip(rows[0], kinds, strict=True)]
    return "\n".join(["@relation made", *header, "@data", *(",".join(map(cell, row)) for row in rows[1:])]).encode()


def zipped(**members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


WRITERS = {
    "csv": delimited,
    "tsv": lambda rows: delimited(rows, delimiter="\t"),
    "jsonl": json_lines,
    "json": json_array,
    "parquet": parquet,
    "xlsx": workbook,
    "arff": arff,
    "csv.gz": lambda rows: gzip.compress(delimited(rows)),
    "zip": lambda rows: zipped(**{"rows.csv": delimited(rows)}),
}
