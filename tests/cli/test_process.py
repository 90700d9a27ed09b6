"""What only a real process shows."""

import os
import signal
import subprocess
import sys

import pytest

from tests.made_up import multi_label, write_csv, write_jsonl

SORTAL = [sys.executable, "-m", "sortal"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


def sortal(*arguments, **keywords):
    return subprocess.run([*SORTAL, *map(str, arguments)], capture_output=True, text=True, check=True, **keywords)


def imported_by(*arguments):
    lines = sortal(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_loads_no_numpy_and_training_no_scikit_learn(model, tickets):
    assert "click" in imported_by("--help")
    assert "numpy" not in imported_by("--help") | imported_by("train", "--help")
    assert "sklearn" not in imported_by("train", tickets, "--method", "llsf") | imported_by("predict", model, tickets)


def test_a_second_process_compiles_nothing_and_the_hash_seed_changes_nothing(tmp_path):
    texts, labels = multi_label(noise=0.05)
    data = write_jsonl(tmp_path / "tags.jsonl", text=texts, labels=labels)
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        trained = sortal("train", data, "-o", tmp_path / seed, "--threads", seed, env=environment)
        predicted = sortal("predict", tmp_path / seed, "-", input=data.read_text(), env=environment)
    assert trained.stderr + predicted.stderr == ""
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


def test_a_closed_pipe_ends_quietly(model, tmp_path):
    data = write_csv(tmp_path / "many.csv", body=["w1 w2 t0x1"] * 50_000)
    command = [*SORTAL, "predict", "--quiet", model, data]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"row,predicted,probability\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@posix_only
def test_a_terminal_shows_progress_and_ctrl_c_leaves_no_file(tmp_path):
    texts, labels = multi_label(6000, 200, noise=0.01)
    data = write_jsonl(tmp_path / "tags.jsonl", text=texts, labels=labels)
    screen, terminal = os.openpty()
    with subprocess.Popen(
        [*SORTAL, "train", data, "--method", "nnet"],
        cwd=tmp_path,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job inherits it ignored.
    ) as process:
        os.close(terminal)
        shown = b""
        while b"Tuning nnet" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130
    os.close(screen)
    assert list(tmp_path.iterdir()) == [data]


def test_predict_will_not_replace_its_standard_input(model, tickets):
    with tickets.open() as stream, pytest.raises(subprocess.CalledProcessError) as refused:
        sortal("predict", model, "-o", tickets, stdin=stream)
    assert "also an input" in refused.value.stderr
