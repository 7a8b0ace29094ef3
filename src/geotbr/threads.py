"""Linear algebra on one thread.

The models' matrices are small. NumPy and SciPy each keep a pool of BLAS threads, and on such
matrices the two pools' waiting makes a fit five times as slow, and a batch of fits twenty.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _controller().limit(limits=1, user_api="blas"):
        yield


@cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  The controller sees only the libraries that are loaded.

    return ThreadpoolController()
