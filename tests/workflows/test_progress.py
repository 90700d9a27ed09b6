import pytest

import sortal
from tests.made_up import QUICK, single_label

JOBS = [sortal.train, sortal.compare, sortal.audit]


@pytest.mark.parametrize("job", JOBS)
def test_a_function_hears_each_stage_to_its_end(job):
    calls = []
    job(*single_label(60), progress=lambda *call: calls.append(call), **QUICK)
    assert calls[0] == ("Reading", 0, 1)
    assert all(0 <= done <= total for _, done, total in calls)
    assert any(stage.startswith("Tuning") and done == total for stage, done, total in calls)


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("error", [TimeoutError("enough"), sortal.InputError("enough"), KeyboardInterrupt()])
def test_what_the_function_raises_cancels_the_job(job, error):
    stages = []

    def cancel(stage, done, total):
        stages.append(stage)
        if stage.startswith("Tuning"):
            raise error

    with pytest.raises(type(error)) as raised:
        job(*single_label(60), progress=cancel, **QUICK)
    assert raised.value is error
    assert sum(stage.startswith("Tuning") for stage in stages) == 1


def test_bars_are_drawn_only_if_asked_for_and_need_no_terminal(capsys):
    sortal.train(*single_label(60), **QUICK)
    assert capsys.readouterr() == ("", "")
    sortal.train(*single_label(60), progress=True, **QUICK)
    assert "Reading" in capsys.readouterr().err
    with pytest.raises(sortal.InputError, match="progress takes True or a function"):
        sortal.train(*single_label(60), progress="yes")
