"""How the geos move together over a stretch as long as the test."""

from __future__ import annotations

import numpy as np

from geotbr.arrays import Floats

# Chosen on mock experiments on eight real panels, where each has a broad optimum.
SHRINKAGE = 0.02
HALF_LIFE = 0.5
GROWTH = 30.0
WILD_DATE = 1.5
# Geos that are constant, or exact multiples of each other, keep this much noise of their own.
_FLOOR = 1e-8


def covariance(values: Floats, horizon: int) -> Floats:
    """The covariance of the columns' means over `horizon` periods, up to a factor.

    Σ = (1 − λ)S + λ diag(S) + v bbᵀ + g mmᵀ. Each column is b times the total, whose variance is
    v, plus a residual. S is the covariance of the residuals' moving averages, with the recent
    ones weighted more, plus what it would be if they were independent. The last term is growth in
    proportion to the means m, which the history may not show but a forecast must survive.
    """
    n = len(values)
    scaled = values / (np.abs(values).mean() or 1)
    means = scaled.mean(axis=0)
    centred = scaled - means
    total = centred.sum(axis=1)
    slopes = total @ centred / (total @ total or 1)
    residuals = _tamed(centred - np.outer(total, slopes))

    width = max(min(horizon, n // 4), 1)
    averages = moving_average(residuals, width)
    recency = 0.5 ** (np.arange(len(averages))[::-1] / (HALF_LIFE * n))
    slow = averages * np.sqrt(recency / recency.sum())[:, None]
    rows = np.vstack([slow, residuals / np.sqrt(width * n)])
    own = (rows**2).sum(axis=0)
    growth = GROWTH * np.median(own / (means**2 + _FLOOR**2))
    common = np.array([slopes * total.std(), means * np.sqrt(growth)])
    rows = np.vstack([rows * np.sqrt(1 - SHRINKAGE), common])
    matrix = rows.T @ rows
    matrix[np.diag_indices_from(matrix)] += SHRINKAGE * own + _FLOOR * (matrix.diagonal() + _FLOOR)
    return np.asarray(matrix)


def _tamed(residuals: Floats) -> Floats:
    """Scale down the dates that stray most, so that the search does not fit one holiday."""
    size = np.sqrt(((residuals / (residuals.std(axis=0) + _FLOOR)) ** 2).mean(axis=1)) + _FLOOR
    tamed = residuals * np.minimum(1, WILD_DATE * np.median(size) / size)[:, None]
    return np.asarray(tamed - tamed.mean(axis=0))


def moving_average(values: Floats, width: int) -> Floats:
    running = np.vstack([np.zeros(values.shape[1]), values.cumsum(axis=0)])
    return np.asarray((running[width:] - running[:-width]) / width)
