from concurrent.futures import CancelledError
from functools import partial
from threading import Event
from unittest.mock import Mock, call

import numpy as np
import pytest

from sortal.errors import InputError
from sortal.runners.memory import Memory
from sortal.runners.threads import Runner, checkpoint, usable_cores

PATIENCE = 60  # Seconds; reached only by a test that would otherwise hang.


class EndlessTask:
    def __init__(self):
        self.started, self.stopped = Event(), Event()

    def __call__(self):
        self.started.set()
        try:
            for _ in range(100 * PATIENCE):
                checkpoint()
                self.stopped.wait(0.01)
        except CancelledError:
            self.stopped.set()


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("count", [0, 1, 50])
def test_every_task_gives_its_result_in_order(threads, count):
    tasks = [partial(int, number) for number in range(count)]
    assert list(Runner(threads).run(tasks)) == list(Runner(threads).run(iter(tasks))) == list(range(count))


def test_order_holds_when_a_later_task_finishes_first():
    second_done = Event()
    assert list(Runner(2).run([partial(second_done.wait, PATIENCE), second_done.set])) == [True, None]


@pytest.mark.parametrize("threads", [1, 2])
def test_tasks_are_drawn_only_a_little_ahead(threads):
    numbers = iter(range(100))
    results = Runner(threads).run(partial(int, number) for number in numbers)
    assert next(results) == 0
    assert next(numbers) <= 2 * threads + 1
    results.close()


@pytest.mark.parametrize("threads", [1, 2])
def test_an_exception_arrives_after_the_results_before_it(threads):
    results = Runner(threads).run([partial(int, text) for text in ("1", "two", "3")])
    assert next(results) == 1
    with pytest.raises(ValueError, match="two"):
        next(results)


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_a_failure_stops_a_running_task_at_its_checkpoint(failure):
    endless = EndlessTask()

    def fail():
        endless.started.wait(PATIENCE)
        raise failure

    with pytest.raises(failure):
        list(Runner(2).run([fail, endless]))
    assert endless.stopped.wait(PATIENCE)


def test_walking_away_stops_running_tasks_and_starts_no_more():
    endless, waiting = [EndlessTask(), EndlessTask()], Mock()
    runner = Runner(2)
    results = runner.run([int, *endless, waiting])
    next(results)
    assert all(task.started.wait(PATIENCE) for task in endless)
    results.close()
    assert all(task.stopped.wait(PATIENCE) for task in endless)
    waiting.assert_not_called()
    assert list(runner.run([checkpoint, checkpoint])) == [checkpoint(), None]  # Later work is untouched.


def test_a_stage_reports_each_step():
    progress = Mock()
    assert list(Runner(2, progress=progress).stage("Fitting", [int, str])) == [0, ""]
    assert progress.mock_calls == [call.start("Fitting", 2), call.advance(), call.advance()]


def test_options_become_a_runner():
    assert (Runner.of().threads, Runner.of().memory) == (usable_cores(), Memory.of_this_machine())
    runner = Runner.of(np.int64(3), "2GB")
    assert (runner.threads, runner.memory.limit) == (3, 2 * 10**9)


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2"])
def test_a_bad_number_of_threads_is_refused(threads):
    with pytest.raises(InputError, match="whole number"):
        Runner.of(threads)


def test_threads_are_cut_to_fit_the_memory():
    runner = Runner(4, Memory(1000))
    assert [runner.within_memory("It", 400, task).threads for task in (0, 100, 250, 600)] == [4, 4, 2, 1]
    with pytest.raises(InputError, match="It needs"):
        runner.within_memory("It", 400, 601)
