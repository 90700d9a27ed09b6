import json
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from distributed import Client

import sortal
from sortal.cli.main import run
from sortal.methods.registry import METHODS
from sortal.runners import parcels
from sortal.runners.cluster import Cluster
from sortal.runners.progress import Progress
from tests.made_up import multi_label, single_label, write_csv, write_jsonl

FIXED = {"features": "words+bigrams", "lam": 0.5, "positive_weight": 2, "nb_weight": 0.5}
pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")


@contextmanager
def dask(folder, *arguments):
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The address of a scheduler with two worker processes, and a way to add a third."""
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:
        stack.enter_context(dask(folder, "scheduler", "--port", "0", "--scheduler-file", "scheduler.json"))
        client = stack.enter_context(Client(scheduler_file=folder / "scheduler.json", timeout=60, set_as_default=False))

        def add_worker():
            count = len(client.nthreads())
            worker = stack.enter_context(dask(folder, "worker", client.scheduler.address, "--nthreads=1", "--no-nanny"))
            client.wait_for_workers(count + 1, timeout=60)
            return worker

        add_worker()
        add_worker()
        yield client.scheduler.address, add_worker


@pytest.fixture
def address(cluster):
    return cluster[0]


@pytest.fixture
def shards(tmp_path):
    texts, labels = multi_label(1200, 18, noise=0.02)
    for number in range(4):
        write_jsonl(tmp_path / f"part-{number}.jsonl", text=texts[number::4], labels=labels[number::4])
    return str(tmp_path / "part-*.jsonl")


def saved(model, path):
    model.save(path)
    return path.read_bytes()


def test_folds_and_labels_on_workers_give_the_local_model(address, tmp_path):
    made = multi_label(400, 20, noise=0.02)
    there, here = sortal.train(*made, cluster=address), sortal.train(*made)
    assert saved(there, tmp_path / "there.sortal") == saved(here, tmp_path / "here.sortal")


def test_every_method_compares_as_it_does_locally(address):
    random = np.random.default_rng(0)
    X = random.random((90, 4))
    y = np.digitize(X[:, 0] + 0.2 * random.normal(size=90), [0.35, 0.65])
    options = {"method": list(METHODS), "folds": 2, "test": (X[::-1] * 0.99, y[::-1])}
    there, here = (sortal.compare(X, y, cluster=where, **options).to_dict() for where in (address, None))
    assert len(there["results"]) == len(METHODS)
    for results in (there["results"], here["results"]):
        for result in results:
            del result["seconds"]
    assert there == here


def test_predict_gives_the_same_rows_and_notices(address, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("sortal.model.predicting._SCORES_A_CHUNK", 150)
    texts, labels = single_label()
    sortal.train(texts, labels, features="words").save(tmp_path / "m.sortal")
    rows = write_csv(tmp_path / "new.csv", id=range(len(texts) + 1), text=[*texts, "zzz"])
    outputs = []
    for flags in (["--cluster", address], []):
        assert run(["predict", str(tmp_path / "m.sortal"), str(rows), "--json", "--explain", *flags]) == 0
        outputs.append(capsys.readouterr())
    assert outputs[0].out == outputs[1].out
    assert "none of the terms in 1 text" in outputs[0].err


@pytest.mark.parametrize("method", ["llsf", "squared-svm", "logistic"])
def test_gradients_summed_over_shards_reach_the_local_objective(address, shards, method):
    there, here = (sortal.train(shards, method=method, cluster=where, **FIXED) for where in (address, None))
    assert "rows_to_set_thresholds" in there.training.facts
    assert there.training_loss + there.penalty == pytest.approx(here.training_loss + here.penalty, rel=1e-3)
    assert (there.training.features, there.training.rows) == (here.training.features, 1200)


@pytest.mark.parametrize("sharded", [True, False])
def test_killing_a_worker_in_mid_run_gives_the_same_model(cluster, shards, tmp_path, monkeypatch, sharded):
    (address, add_worker), results, result = cluster, [], Cluster.result
    data = shards if sharded else shards.replace("*", "0")

    def counted(self, future):
        results.append(None)
        if len(results) == fatal:
            worker.kill()
        return result(self, future)

    monkeypatch.setattr(Cluster, "result", counted)
    fatal, worker = 0, add_worker()
    undisturbed = saved(sortal.train(data, method="squared-svm", cluster=address, **FIXED), tmp_path / "a.sortal")
    fatal = len(results) * 3 // 2
    assert (
        saved(sortal.train(data, method="squared-svm", cluster=address, **FIXED), tmp_path / "b.sortal") == undisturbed
    )
    assert worker.wait(10) != 0


def test_a_worker_names_a_bad_line_and_unlike_shards(address, shards, tmp_path):
    (tmp_path / "part-4.jsonl").write_text('{"text": "a", "labels": []}\n{"text": \n')
    with pytest.raises(sortal.InputError, match=r"part-4\.jsonl, line 2"):
        sortal.train(shards, cluster=address)
    write_csv(tmp_path / "x-1.csv", text=["a", "b"], label=["c", "d"])
    write_csv(tmp_path / "x-2.csv", body=["a", "b"], label=["c", "d"])
    with pytest.raises(sortal.InputError, match="Give the files the same columns"):
        sortal.train(tmp_path / "x-*.csv", cluster=address)


def test_local_starts_its_own_workers_for_a_folder_of_shards(shards, tmp_path):
    command = [sys.executable, "-m", "sortal", "train", str(tmp_path), "--cluster", "local", "--threads", "2", "--json"]
    ran = subprocess.run([*command, "-o", "m.sortal"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert json.loads(ran.stdout)["estimate"]["micro_f1"] > 0.7
    assert "The workers read and fit the 4 files" in ran.stderr
    assert all(line.startswith("Note: ") for line in ran.stderr.splitlines())


@pytest.fixture
def nobody():
    """An address of ours at which nothing listens."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{unused.getsockname()[1]}"


def test_an_unreachable_scheduler_is_a_clear_error(shards, nobody, monkeypatch):
    monkeypatch.setattr("sortal.runners.cluster.SECONDS_TO_CONNECT", 1)
    with pytest.raises(sortal.InputError, match=f"No Dask scheduler answered at {nobody} within 1 s"):
        sortal.train(shards, cluster=nobody)
    with pytest.raises(sortal.InputError, match="'lokal' does not name a cluster"):
        sortal.train(shards, cluster="lokal")


def test_a_method_that_cannot_be_sharded_says_so_before_connecting(shards, nobody):
    with pytest.raises(sortal.InputError, match="knn cannot be fitted in shards"):
        sortal.train(shards, method="knn", cluster=nobody)


def test_an_array_that_many_tasks_share_is_packed_once():
    large = np.arange(20_000.0).reshape(100, -1)
    parcel, arrays = parcels.pack([(large, number) for number in range(9)] + [(large.copy(), 9), (large.T, 10)])
    assert [array.nbytes for array in arrays.values()] == [large.nbytes]
    assert sys.getsizeof(parcel) < 1000
    opened = parcel.open(list(arrays.values()))
    assert np.array_equal(opened[9][0], large)
    assert np.array_equal(opened[10][0], large.T)


def test_workers_paused_for_memory_give_a_notice_and_then_an_error(monkeypatch):
    monkeypatch.setattr("sortal.runners.cluster._SECONDS_BETWEEN_CHECKS", 0.1)
    monkeypatch.setattr("sortal.runners.cluster.SECONDS_PAUSED", 1)
    options = {"n_workers": 1, "processes": False, "memory_limit": "1MB", "dashboard_address": None}
    with Client(set_as_default=False, **options) as client:
        while client.run(lambda dask_worker: dask_worker.status.name).popitem()[1] != "paused":
            pass
        joined = Cluster(client, "here", Progress())
        with pytest.warns(sortal.SortalWarning, match="paused"), pytest.raises(sortal.InputError, match="memory-limit"):
            joined.result(joined.submit(abs, 1))


def test_a_local_cluster_needs_no_main_guard(tmp_path):
    script = """
from sortal.runners.threads import Runner
print("started")
with Runner.of(1).joined_to("local") as runner:
    print(*runner.map(abs, [-1, -2]))
"""
    (tmp_path / "script.py").write_text(script)
    ran = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True, timeout=120)
    assert (ran.stdout, ran.stderr) == ("started\n1 2\n", "")
