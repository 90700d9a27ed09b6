import pytest

from sortal.errors import InputError
from sortal.reading.raw import table

GOOD = "size,label\n" + "".join(f"{row}.5,{'ab'[row % 2]}\n" for row in range(20))


def fields(call, *data, **options):
    with pytest.raises(InputError) as caught:
        call(*data, **options)
    return caught.value.option, caught.value.column, caught.value.row


@pytest.mark.parametrize("name", ["label", "text", "ignore", "group", "time", "weight", "id", "numeric"])
def test_an_unknown_column_carries_its_option(reader, name):
    assert fields(reader.training, reader.file(GOOD), **{name: "nope"}) == (name, "nope", None)


@pytest.mark.parametrize(("last", "wanted"), [("big,a", ("missing", "size")), ("1,a,b", ("delimiter", None))])
@pytest.mark.parametrize("files", [1, 3])
def test_rows_are_counted_across_chunks_and_files(reader, monkeypatch, files, last, wanted):
    _, schema = reader.training(reader.file(GOOD))
    monkeypatch.setattr(table, "CHUNK_ROWS", 7)
    for part in range(1, files + 1):
        reader.file(GOOD + f"\n{last}\n" * (part == files), f"part-{part}.csv")
    assert fields(reader.inputs, reader.folder / "part-*.csv", schema) == (*wanted, 20 * files + 1)


def test_rows_that_are_left_out_still_count(reader):
    path = reader.file(GOOD + "1,\ninf,a\n")
    assert fields(reader.training, path, numeric="size") == ("missing", "size", 22)
