"""The Student-t regression's posterior, by importance sampling."""

from __future__ import annotations

from functools import partial

import numpy as np

from geotbr.arrays import Floats, Mask
from geotbr.models import importance
from geotbr.models.posterior import Diagnostics, PosteriorFit, stream
from geotbr.models.regression import Regression, log_peak

_BLOCK_CELLS = 2**16  # Periods × draws at a time: it bounds memory and stays in the cache.


def fit(regression: Regression, draws: int, seed: int) -> PosteriorFit:
    target = partial(_log_posterior, regression)
    sampled = importance.sample(target, _guesses(regression), draws, stream(seed, "sampler"))
    posterior = regression.draws(_unlogged(regression, sampled.draws))
    return PosteriorFit(regression, posterior, partial(_diagnose, regression, sampled), seed)


def _positive(regression: Regression) -> Mask:
    return np.array([prior.positive for prior in regression.priors.values()])


def _logged(regression: Regression) -> Mask:
    """What is sampled as its logarithm: sigma, nu and any coefficient with a very skewed prior.

    Other positive coefficients are just cut off at zero. A logarithm would give a slope near zero
    a long tail, and would bend the ridge between correlated coefficients.
    """
    means, sds = _moments(regression)
    return np.append((_positive(regression) & (sds > means))[:-2], [True, True])


def _moments(regression: Regression) -> Floats:
    return np.array([prior.moments for prior in regression.priors.values()]).T


def _unlogged(regression: Regression, points: Floats) -> Floats:
    values, logged = points.copy(), _logged(regression)
    with np.errstate(over="ignore"):
        values[logged] = np.exp(points[logged])
    return values


def _log_posterior(regression: Regression, points: Floats) -> Floats:
    values = _unlogged(regression, points)
    data, draws = regression.data, regression.draws(values)
    n, floor = len(data.y), data.noise_floor
    block = max(_BLOCK_CELLS // n, 16)
    misfit = np.empty(len(draws))
    # The proposal's far tails overflow, where the density is as good as zero.
    with np.errstate(all="ignore"):
        precision = 1 / (draws.nu * draws.sigma**2)
        for start in range(0, len(draws), block):
            part = slice(start, start + block)
            terms = data.design[:n] @ draws.coefficients[:, part]
            terms -= data.y[:, None]
            terms *= terms
            terms += floor**2  # Without it a perfect fit has no proper posterior.
            terms *= precision[part]
            misfit[part] = np.log1p(terms, out=terms).sum(axis=0)
        likelihood = n * log_peak(draws.sigma, draws.nu) - (draws.nu + 1) / 2 * misfit
        density = likelihood + regression.log_prior(draws) + points[_logged(regression)].sum(axis=0)
    possible = np.isfinite(density) & (values[_positive(regression)] > 0).all(axis=0)
    return np.where(possible, density, -np.inf)


def _guesses(regression: Regression) -> list[importance.Proposal]:
    """A guess for each place where a mode can be: by the data, by its bulk, and by the priors."""
    data = regression.data
    series = np.column_stack([data.y, data.design[data.pre, 1]])
    remoteness = np.abs(series - np.median(series, axis=0))
    typical = (remoteness <= np.quantile(remoteness, 0.8, axis=0)).all(axis=1)
    every = np.ones_like(typical)
    return [
        _guess(regression, every, noise=data.noise_floor),
        _guess(regression, typical, noise=data.noise_floor),
        _guess(regression, every, noise=3.0),
    ]


def _guess(regression: Regression, rows: Mask, noise: float) -> importance.Proposal:
    """The posterior were everything normal, iterated from a first guess at the noise's sd."""
    data = regression.data
    design, y = data.design[data.pre][rows], data.y[rows]
    means, sds = _moments(regression)
    positive, logged = _positive(regression)[:-2], _logged(regression)
    for _ in range(2):
        # Each prior counts as one more observation.
        orthogonal, triangle = np.linalg.qr(np.vstack([design / noise, np.diag(1 / sds[:-2])]))
        spread = np.linalg.inv(triangle)
        coefficients = spread @ (orthogonal.T @ np.r_[y / noise, means[:-2] / sds[:-2]])
        coefficients[positive] = np.maximum(coefficients, np.linalg.norm(spread, axis=1))[positive]
        errors = y - design @ coefficients
        noise = float(np.sqrt(errors @ errors / len(y) + data.noise_floor**2))

    centre = np.r_[coefficients, noise, means[-1]]
    root = np.diag(np.r_[coefficients, noise / np.sqrt(len(y)), min(sds[-1], means[-1])])
    root[:-2, :-2] = spread
    root[logged] /= centre[logged, None]
    centre[logged] = np.log(centre[logged])
    return importance.Proposal(centre, root)


def _diagnose(regression: Regression, sampled: importance.Resampled) -> Diagnostics:
    errors, sizes = {}, {}
    for name, values in zip(regression.priors, _unlogged(regression, sampled.points), strict=True):
        error = importance.monte_carlo_error(values, sampled.copies)
        errors[name] = error
        sizes[name] = float(np.repeat(values, sampled.copies).var() / error**2) if error else 1.0
    return Diagnostics(errors, sizes, pareto_k=importance.pareto_k(sampled.log_weights))
