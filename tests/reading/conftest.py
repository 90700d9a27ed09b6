import pytest

from sortal.errors import InputError
from sortal.messages import with_flags
from sortal.reading.raw.options import ReadOptions
from sortal.reading.read import read_inputs, read_test, read_training


class Reader:
    """The reading functions, with options as keywords and the notices gathered."""

    def __init__(self, folder):
        self.folder = folder
        self.notices = []

    def file(self, content, name="data.csv"):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def training(self, data, labels=None, **options):
        return read_training(data, labels, ReadOptions.of(**options), self.notices.append)

    def test(self, data, schema, labels=None, known=(), **options):
        return read_test(data, labels, schema, ReadOptions.of(**options), self.notices.append, known)

    def inputs(self, data, schema, keep=(), **options):
        return list(read_inputs(data, schema, ReadOptions.of(**options), self.notices.append, keep))

    def noticed(self, words):
        return any(words in with_flags(notice) for notice in self.notices)

    @staticmethod
    def labels(dataset):
        names = dataset.labels.names
        return [[names[at] for at in row.nonzero()[0]] for row in dataset.labels.matrix.toarray()]


@pytest.fixture(autouse=True)
def _with_flags(monkeypatch):
    """These tests follow a message's advice as it is written, in flags."""
    monkeypatch.setattr(InputError, "__str__", lambda error: error.message.flags)


@pytest.fixture
def reader(tmp_path):
    return Reader(tmp_path)


@pytest.fixture
def tickets():
    return {
        "Ticket ID": [f"T-{row}" for row in range(12)],
        "Opened": [f"2024-03-{row + 10} 09:30" for row in range(12)],
        "Subject": [f"Trouble with order {row}" for row in range(12)],
        "Details": [f"My parcel number {row} has still not come" for row in range(12)],
        "Amount": [f"{1000 + 37 * row}.50" for row in range(12)],
        "Team": ["billing", "shipping", "returns"] * 4,
    }
