import pytest

from sortal.errors import InputError
from sortal.runners import memory
from sortal.runners.memory import Memory, readable_size


@pytest.mark.parametrize(
    ("size", "limit"),
    [
        (1234, 1234),
        ("77b", 77),
        ("3k", 3000),
        ("500MB", 500 * 10**6),
        (" 1.5 gb ", 15 * 10**8),
        ("2GiB", 2**31),
        ("1T", 10**12),
    ],
)
def test_sizes_are_read(size, limit):
    assert Memory.parse(size) == Memory(limit)


@pytest.mark.parametrize("size", ["", "GB", "lots", "-1GB", -1, "1,5GB", "2XB", "2iB", "2GB more", True])
def test_other_sizes_are_refused_with_an_example(size):
    with pytest.raises(InputError, match="500MB"):
        Memory.parse(size)


@pytest.mark.parametrize(
    ("size", "written"),
    [(0, "0 bytes"), (999, "999 bytes"), (1234, "1.23 kB"), (999_600, "1 MB"), (25 * 10**11, "2.5 TB")],
)
def test_sizes_are_written(size, written):
    assert readable_size(size) == written


def test_a_refusal_gives_the_need_and_the_limit():
    limit = Memory(10**9)
    limit.require("Training", 10**9)
    with pytest.raises(InputError, match=r"Training needs about 2.5 GB .* 1 GB. Raise --memory"):
        limit.require("Training", 25 * 10**8)


def test_a_containers_limit_is_obeyed(tmp_path, monkeypatch):
    (tmp_path / "unlimited").write_text("max\n")
    (tmp_path / "limited").write_text("123456\n")
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", [tmp_path / n for n in ("absent", "unlimited", "limited")])
    assert Memory.of_this_machine.__wrapped__() == Memory(123456)
