"""A mixture's memory bounds, and its response to Ctrl-C."""

import numpy as np
import pytest

from child_process import linux_only, peak_growths, run_python
from covey import GaussianMixture


def test_a_model_too_large_for_memory_is_refused():
    with pytest.raises(MemoryError, match="covariance_type='diag'"):
        GaussianMixture(2).fit(np.broadcast_to(0.0, (4, 3_000_000)))


@linux_only
def test_fit_holds_no_table_of_responsibilities():
    (growth,) = peak_growths("""
        import numpy as np, covey
        X = np.random.default_rng(0).random((100_000, 2))
        model = covey.GaussianMixture(100, init_params="random", tol=1, n_jobs=2).fit(X[:200])
        measure(model.fit, X)
    """)
    assert growth < 20e6  # the table would take 80 MB


@linux_only
def test_ctrl_c_stops_a_pass_and_a_factorisation():
    # Delays are in the calling thread's user time, as the timer is, which a busy machine does not stretch.
    delays = run_python("""
        import resource, signal, numpy as np, covey
        now = lambda: resource.getrusage(resource.RUSAGE_THREAD).ru_utime
        signal.signal(signal.SIGVTALRM, signal.default_int_handler)
        for shape, k in ((20_000, 200), 20), ((4, 2500), 1):
            X = np.random.default_rng(0).random(shape)
            model = covey.GaussianMixture(k, init_params="random_from_data", tol=0, n_jobs=1)
            start = now()
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
            try:
                model.fit(X)
            except KeyboardInterrupt:
                print(now() - start - 0.2)
    """)
    assert [float(delay) < 0.2 for delay in delays.split()] == [True] * 2, delays
