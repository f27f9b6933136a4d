"""covey as a guest in a process: imports, threads, signals and exit."""

import os
import threading

import numpy as np
import pytest
import threadpoolctl

import covey
from child_process import linux_only, run_python


def default_threads():
    (entry,) = (entry for entry in threadpoolctl.threadpool_info() if entry["user_api"] == "covey")
    return entry["num_threads"]


def test_import_seeding_and_linkage_need_only_numpy():
    loaded = run_python("""
        import sys, covey
        covey.kmeans_plusplus([[0], [1], [2]], 2)
        covey.linkage([[0], [1]])
        print(sorted({"sklearn", "scipy", "tqdm", "pandas", "matplotlib"} & set(sys.modules)))
    """)
    assert loaded == "[]"


def test_unknown_name_is_an_attribute_error():
    assert "KMeans" in dir(covey)
    with pytest.raises(AttributeError, match="KMedians"):
        _ = covey.KMedians


def test_threadpoolctl_sets_and_lifts_a_limit():
    usual = default_threads()
    with threadpoolctl.threadpool_limits(usual + 2):
        assert default_threads() == usual + 2
    assert default_threads() == usual


@linux_only
def test_threads_come_from_n_jobs_then_a_limit_then_the_environment_then_the_cpus():
    # A team's threads live until the fit ends, so the second start of a fit can count them.
    counts = run_python(
        """
        import os, numpy as np, threadpoolctl, covey
        X = np.random.default_rng(0).random((200_000, 8))
        def threads(n_jobs=None):
            seen = []
            def init(X, k, random_state):
                seen.append(set(os.listdir("/proc/self/task")))
                return X[:k]
            model = covey.KMeans(init=init, n_init=2, max_iter=1, n_jobs=n_jobs)
            before = set(os.listdir("/proc/self/task"))
            model.fit(X)
            return len(seen[-1] - before) + 1
        covey.KMeans
        with threadpoolctl.threadpool_limits(4, user_api="covey"):
            print(threads(5), threads())
        print(threads())
        del os.environ["OMP_NUM_THREADS"]
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        print(threads())
        """,
        OMP_NUM_THREADS="3",
    )
    assert counts.split() == ["5", "4", "3", "1"]


def test_other_threads_run_during_a_call():
    X = np.random.default_rng(0).random((300_000, 16))
    worker = threading.Thread(target=covey.kmeans_plusplus, args=(X, 100), kwargs={"random_state": 0})
    worker.start()
    turns = 0
    while worker.is_alive():
        worker.join(0.001)
        turns += 1
    assert turns > 5


@linux_only
def test_ctrl_c_stops_each_phase_and_leaves_the_model_as_it_was():
    # Delays are in the calling thread's CPU time, which a busy machine does not stretch.
    delays = run_python("""
        import signal, time, numpy as np, covey
        X = np.random.default_rng(0).random((400_000, 64), np.float32)
        model = covey.KMeans(20_000, init=X[:20_000], max_iter=1).fit(X[:20_000])
        labels = model.labels_
        signal.signal(signal.SIGVTALRM, signal.default_int_handler)
        for call in model.fit, model.predict, covey.KMeans(20_000).fit:
            start = time.thread_time()
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
            try:
                call(X)
            except KeyboardInterrupt:
                print(time.thread_time() - start - 0.1)
        assert model.labels_ is labels
    """)
    assert [float(delay) < 0.2 for delay in delays.split()] == [True] * 3, delays


@pytest.mark.parametrize("rows", [100, 100_000])
def test_interpreter_exits_cleanly_while_a_daemon_thread_fits(rows):
    printed = run_python(f"""
        import sys, threading, time, numpy as np, covey
        def fit_for_ever(X=np.random.rand({rows}, 8)):
            while True:
                covey.kmeans_plusplus(X, 20)
        class SlowToExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)
        sys.slow_to_exit = SlowToExit()
        threading.Thread(target=fit_for_ever, daemon=True).start()
        time.sleep(0.1)
        print("exiting")
    """)
    assert printed == "exiting"


def test_simd_level_can_be_capped_and_a_typo_is_refused():
    code = """
        import covey
        try:
            print(covey.simd_level())
        except ValueError as error:
            print(error)
    """
    assert run_python(code, COVEY_SIMD="baseline") in {"sse2", "neon"}
    assert "COVEY_SIMD is 'avx3'" in run_python(code, COVEY_SIMD="avx3")


@linux_only
@pytest.mark.skipif("COVEY_SIMD" in os.environ, reason="the level is capped")
def test_best_simd_level_is_chosen():
    with open("/proc/cpuinfo") as processor:
        flags = set(processor.read().split())
    wanted = {"avx512"} if "avx512bw" in flags else {"avx2"} if "avx2" in flags else {"sse2", "neon"}
    assert covey.simd_level() in wanted
