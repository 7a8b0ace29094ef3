from concurrent.futures import ThreadPoolExecutor

import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_info, threadpool_limits

from geotbr.threads import one_blas_thread


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_callers_setting_comes_back_after_overlapping_fits():
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        before = blas_threads()
        inside = list(pool.map(one_blas_thread()(lambda _: blas_threads()), range(20)))
        assert all(threads <= {1} for threads in inside)
        assert blas_threads() == before
