"""Linear algebra on one thread.

The models' matrices are small. NumPy and SciPy each keep a pool of BLAS threads, and on such
matrices the two pools' waiting makes a fit five times as slow, and a batch of fits twenty.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock, _limits = Lock(), ExitStack()
_users = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting is the whole process's, so the last of several threads restores it."""
    global _users
    with _lock:
        if not _users:
            _limits.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limits.close()


@cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  The controller sees only the libraries that are loaded.

    return ThreadpoolController()
