from types import SimpleNamespace

import pytest

from sortal.errors import InputError
from sortal.runners.memory import Memory, readable_size
from sortal.runners.threads import usable_cores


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
    with pytest.raises(InputError, match=r"Training needs about 2.5 GB .* 1 GB. Raise memory="):
        limit.require("Training", 25 * 10**8)


@pytest.mark.parametrize(
    ("membership", "limited"),
    [
        (None, "memory.max"),
        ("0::/", "memory.max"),
        ("4:memory:/docker/abc", "memory/memory.limit_in_bytes"),
        ("0::/slurm/job_7/step_0/task_0", "slurm/job_7/memory.max"),
        ("5:cpu:/other\n4:memory:/slurm/job_7/step_0", "memory/slurm/job_7/memory.limit_in_bytes"),
    ],
)
def test_a_containers_or_a_jobs_limit_is_obeyed(tmp_path, monkeypatch, membership, limited):
    for name, limit in {"memory.max": "max", "memory/other/memory.limit_in_bytes": 1, limited: 123456}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{limit}\n")
    if membership:
        (tmp_path / "cgroup").write_text(f"{membership}\n")
    monkeypatch.setattr("sortal.runners.memory._MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr("sortal.runners.memory._ROOT", tmp_path)
    assert Memory.of_this_machine.__wrapped__() == Memory(123456)


def test_without_control_groups_as_on_windows_the_limit_is_the_machines(tmp_path, monkeypatch):
    monkeypatch.setattr("sortal.runners.memory._ROOT", tmp_path)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=64 * 10**9))
    assert Memory.of_this_machine.__wrapped__() == Memory(64 * 10**9)


def test_the_cores_are_those_that_loky_finds(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # One of its limits, beside affinity and a container's quota.
    assert usable_cores.__wrapped__() == 1
