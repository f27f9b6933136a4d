"""covey.dask on worker processes that these tests start on loopback."""

import gc
import logging
import os
import pickle
import time
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs

import covey

distributed = pytest.importorskip("distributed")
import dask  # noqa: E402
import dask.array as da  # noqa: E402
import dask.dataframe as dd  # noqa: E402

import covey.dask  # noqa: E402

# Dask abandons the connections that it was making to a killed worker. covey opens none of its own.
pytestmark = pytest.mark.filterwarnings(
    "ignore:unclosed.*(socket|transport):ResourceWarning", "ignore:coroutine .* never awaited:RuntimeWarning"
)

PATIENCE = 300  # seconds; only a failure waits this long
X = make_blobs(20000, 2, centers=8, random_state=0)[0]
MIXTURE_START = {
    "weights_init": np.full(4, 0.25),
    "means_init": X[:4],
    "precisions_init": np.tile(np.eye(2), (4, 1, 1)),
}
ESTIMATORS = {
    "KMeans": {"n_clusters": 8, "init": X[:8], "max_iter": 10},
    "GaussianMixture": {"n_components": 4, "tol": 1e-2, **MIXTURE_START},
    "Birch": {"threshold": 1},
    "DBSCAN": {"eps": 0.08},
}
CENTERS = {"KMeans": "cluster_centers_", "GaussianMixture": "means_", "Birch": "subcluster_centers_"}


@pytest.fixture(scope="module")
def cluster_client(tmp_path_factory):
    settings = {
        # By default the cluster gives up for good on a worker that takes 15 s to restart.
        "distributed.deploy.lost-worker-timeout": "1h",
        "temporary-directory": str(tmp_path_factory.mktemp("dask")),
    }
    with (
        mock.patch.dict(
            os.environ
        ),  # The cluster sets OMP_NUM_THREADS=1, which later tests must not inherit.
        dask.config.set(settings),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            worker_dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client
    gc.collect()  # while this module's warning filters hold


@pytest.fixture
def client(cluster_client):
    cluster_client.wait_for_workers(2, timeout=PATIENCE)
    with cluster_client.as_current():
        yield cluster_client


def chunked(rows):
    return da.from_array(rows, ((5000, 0, 1, 6999, 4000, 4000), 2))


def make(name):
    return getattr(covey.dask, name)(**ESTIMATORS[name])


@pytest.mark.parametrize("name", ESTIMATORS)
def test_workers_give_the_result_of_one_machine(client, name):
    if name == "Birch":  # Its result depends on the chunks.
        with dask.config.set(scheduler="sync"):
            expected = make(name).fit(chunked(X))
    else:
        expected = getattr(covey, name)(**ESTIMATORS[name]).fit(X)
    with distributed.get_task_stream(client) as stream:
        model = make(name).fit(chunked(X))
        assert_array_equal(model.labels_, expected.labels_)
    assert len({task["worker"] for task in stream.data}) == 2
    if name in CENTERS:
        assert_allclose(getattr(model, CENTERS[name]), getattr(expected, CENTERS[name]), rtol=1e-9)


@pytest.mark.parametrize("name", ["KMeans", "DBSCAN"])
@pytest.mark.parametrize("as_dask", [chunked, lambda rows: dd.from_pandas(pd.DataFrame(rows), npartitions=3)])
def test_labels_outlive_the_callers_hold_on_persisted_input(client, name, as_dask):
    model = make(name).fit(as_dask(X).persist(), sample_weight=da.ones(len(X), chunks=9000).persist())
    expected = getattr(covey, name)(**ESTIMATORS[name]).fit(X)
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.predict(as_dask(X).persist()).compute(), expected.predict(X))


@pytest.mark.parametrize(
    ("name", "step", "tasks"),
    [
        ("KMeans", "kmeans", 9),
        ("GaussianMixture", "mixture", 4),
        ("Birch", "cf-tree", 2),
        ("DBSCAN", "relabel", 1),
    ],
)
def test_a_worker_killed_in_mid_fit_changes_nothing(client, tmp_path, name, step, tasks):
    died = tmp_path / "died"

    class Crash(distributed.WorkerPlugin):
        """Ends the process of the first worker that starts its n-th task of a step."""

        started = 0

        def transition(self, key, start, finish, **kwargs):
            self.started += finish == "executing" and f"covey-{step}-" in str(key)
            if self.started == tasks:
                try:
                    died.touch(exist_ok=False)
                except FileExistsError:
                    return
                os._exit(1)

    expected = make(name).fit(chunked(X))
    labels = expected.labels_.compute()
    client.register_plugin(Crash(), name="crash")
    try:
        model = clone(expected).fit(chunked(X))
    finally:
        client.wait_for_workers(2, timeout=PATIENCE)
        client.unregister_worker_plugin("crash")
    assert died.exists()
    assert_array_equal(model.labels_, labels)
    if name in CENTERS:
        assert_array_equal(getattr(model, CENTERS[name]), getattr(expected, CENTERS[name]))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_bad_value_is_named_by_its_row(client, name):
    spoiled = X.copy()
    spoiled[12345, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 12345, column 1"):
        make(name).fit(chunked(spoiled))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_client_receives_no_rows_and_workers_keep_none(client, monkeypatch, name):
    gc.collect()  # Earlier tests' tracebacks can hold futures.
    received = []
    gather = client.gather

    def measured_gather(*arguments, **options):
        received.append(len(pickle.dumps(result := gather(*arguments, **options))))
        return result

    monkeypatch.setattr(client, "gather", measured_gather)
    model = make(name).fit(chunked(X))
    assert 0 < max(received) < X.nbytes / 20
    kept = {"DBSCAN": len(chunked(X).chunks[0])}.get(name, 0)  # the labels
    deadline = time.monotonic() + PATIENCE  # Dask frees keys in the background.
    while (held := len(set().union(*client.has_what().values()))) != kept and time.monotonic() < deadline:
        time.sleep(0.01)
    assert held == kept
    assert model.labels_.sum().compute() > 0
