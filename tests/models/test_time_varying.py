from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from geotbr import TimeVarying
from geotbr.models.protocol import Inputs
from geotbr.models.time_varying import REACHES, slope_evidence


def wandering(step, seed=0, n=60, later=10, covariates=0, gap=1):
    """Inputs whose slope takes steps of this sd, that slope, and the treated geos' later values."""
    rng = np.random.default_rng(seed)
    gaps = rng.integers(1, gap + 1, n + later)
    x, others = rng.normal(100, 15, n + later), rng.standard_normal((n + later, covariates))
    slope = 0.5 + rng.normal(0, step * np.sqrt(gaps)).cumsum()
    y = rng.normal(20 + slope * x + 2 * others.sum(axis=1), 1)
    return Inputs(y[:n, None], x[:, None], others, gaps.cumsum(), cycle=7), slope[:n], y[n:]


def dense(inputs, reach):
    """The same model as a Gaussian process, by universal kriging with whole matrices.

    Gives the log evidence, then the mean and scale matrix of the later values and of the slopes.
    """
    n, x, elapsed = inputs.n_pre, inputs.x, inputs.time - inputs.time[0]
    walk = np.minimum.outer(elapsed, elapsed) * reach**2 / elapsed[n - 1] / np.mean(x[:n] ** 2)
    kernel = np.outer(x, x) * walk + np.eye(len(x))
    design = np.column_stack([np.ones(len(x)), x, inputs.covariates])
    inverse = np.linalg.inv(kernel[:n, :n])
    information = design[:n].T @ inverse @ design[:n]
    coefficients = np.linalg.solve(information, design[:n].T @ inverse @ inputs.y)
    errors, df = inputs.y - design[:n] @ coefficients, n - design.shape[1]
    noise = errors @ inverse @ errors / df

    def predict(rows, cross, own):
        left = rows - cross @ inverse @ design[:n]
        shape = own - cross @ inverse @ cross.T + left @ np.linalg.solve(information, left.T)
        return rows @ coefficients + cross @ inverse @ errors, noise * shape

    volume = np.linalg.slogdet(kernel[:n, :n])[1] + np.linalg.slogdet(information)[1]
    return (
        -(volume + df * np.log(noise)) / 2,
        predict(design[n:], kernel[n:, :n], kernel[n:, n:]),
        predict(np.eye(design.shape[1])[[1] * n], walk[:n, :n] * x[:n], walk[:n, :n]),
    )


def mixed(parts, weights):
    means, shapes = map(np.array, zip(*parts, strict=True))
    between = np.cov(means.T, aweights=weights, ddof=0)
    return weights @ means, np.tensordot(weights, shapes, 1) + between


@given(st.sampled_from([0, 0.003, 0.03]), st.integers(0, 99), st.integers(0, 2), st.integers(1, 4))
def test_the_filter_matches_a_dense_gaussian_process(step, seed, covariates, gap):
    inputs, *_ = wandering(step, seed, n=30, covariates=covariates, gap=gap)
    evidence, forecasts, slopes = zip(*(dense(inputs, reach) for reach in REACHES), strict=True)
    fit, weights = TimeVarying().fit(inputs), special.softmax(evidence[1:])

    factor = special.logsumexp(evidence[1:], b=1 / len(weights)) - evidence[0]
    assert slope_evidence(inputs) == fit.log_bayes_factor == pytest.approx(factor, abs=1e-6)
    mean, shape = mixed(forecasts[1:], weights)
    np.testing.assert_allclose(fit.counterfactual.location, mean, rtol=1e-6)
    np.testing.assert_allclose(fit.counterfactual.shape, shape, rtol=1e-5, atol=1e-8)
    mean, shape = mixed(slopes[1:], weights)
    np.testing.assert_allclose(fit.slope_path.location, mean, rtol=1e-6)
    np.testing.assert_allclose(fit.slope_path.scale**2, shape.diagonal(), rtol=1e-5)
    assert fit.parameters["slope"].mean == pytest.approx(mean[-1])


def test_intervals_cover_when_the_slope_wanders():
    totals, slopes = [], []
    for seed in range(400):
        inputs, slope, later = wandering(0.005, seed)
        fit = TimeVarying().fit(inputs)
        totals.append(fit.counterfactual.total().cdf(later.sum()))
        slopes.append(fit.slope_path.cdf(slope[30])[30])
    for ranks in (totals, slopes):
        assert np.mean(np.abs(np.array(ranks) - 0.5) < 0.45) == pytest.approx(0.9, abs=0.045)


def test_the_evidence_tells_a_wandering_slope_from_a_steady_one():
    def share_above_three(step):
        return np.mean([slope_evidence(wandering(step, seed)[0]) > 3 for seed in range(200)])

    assert share_above_three(0) <= 0.01
    assert share_above_three(0.01) >= 0.95


def test_the_parameters_are_in_the_units_of_the_data():
    inputs, *_ = wandering(0.005, n=2000, covariates=1)
    fit = TimeVarying().fit(inputs)
    truth = {"intercept": 20, "covariate_0": 2, "sigma": 1, "slope_step": 0.005}
    assert {name: fit.parameters[name].mean for name in truth} == pytest.approx(truth, rel=0.15)
    assert fit.innovations.std() == pytest.approx(1, abs=0.01)
    assert abs(np.corrcoef(fit.innovations[1:], fit.innovations[:-1])[0, 1]) < 0.07
    assert np.std(inputs.y - fit.regression.mean) < 1 < fit.replicate.sd.min()
    assert 0.5 < fit.drift_share < 1


@given(st.floats(1e-6, 1e6), st.floats(1e-6, 1e6))
def test_units_change_nothing(y_unit, x_unit):
    inputs, *_ = wandering(0.005)
    other = replace(inputs, treated=inputs.treated * y_unit, controls=inputs.controls * x_unit)
    first, second = (TimeVarying().fit(each).counterfactual.total() for each in (inputs, other))
    np.testing.assert_allclose(second.quantile([0.1, 0.9]) / y_unit, first.quantile([0.1, 0.9]))


@pytest.mark.parametrize("control", [lambda x: x, lambda x: 0 * x, lambda x: 0 * x + 0.1])
def test_a_perfect_fit_is_continued_and_is_no_evidence(control):
    inputs, *_ = wandering(0)
    x = control(inputs.controls)
    fit = TimeVarying().fit(replace(inputs, treated=3 + 2 * x[:60], controls=x))
    assert fit.counterfactual.location == pytest.approx(3 + 2 * x[60:, 0])
    assert fit.log_bayes_factor < 1e-9
    assert np.isfinite([value.sd for value in fit.parameters.values()]).all()
