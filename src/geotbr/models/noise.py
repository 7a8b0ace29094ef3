"""Noise that drifts: a stationary AR(1) process plus white noise."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from geotbr.arrays import Floats, Ints


@dataclass(frozen=True)
class Noise:
    """Unit variance, with correlation share × persistence^lag between different periods."""

    persistence: float
    share: float

    def drift(self, rows: Ints, columns: Ints) -> Floats:
        """The covariance of the drifting part between two sets of times."""
        return self.share * self.persistence ** np.abs(np.subtract.outer(rows, columns))

    def whiten(self, series: Floats, time: Ints) -> tuple[Floats, float]:
        """Each column's standardised one-step errors, and the covariance's log determinant.

        Subtracting from each value what persists of the one before leaves a tridiagonal
        covariance, which is factored and solved in linear time.
        """
        carried = self.persistence ** np.diff(time)
        kept, white = np.r_[0, carried] ** 2, 1 - self.share
        pivots, below, _ = lapack.dpttrf(
            self.share * (1 - kept) + white * (1 + kept), -white * carried
        )
        differenced = np.array(series, order="F")
        differenced[1:] -= carried[:, None] * series[:-1]
        bands = np.array([pivots, np.r_[below, 0]])
        errors, _ = lapack.dtbtrs(bands, differenced, uplo="L", diag="U", overwrite_b=True)
        return errors / np.sqrt(pivots)[:, None], float(np.log(pivots).sum())
