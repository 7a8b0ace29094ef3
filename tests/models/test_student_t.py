import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import geotbr
from geotbr import Gamma, HalfNormal, InputError, LogNormal, Normal, StudentT
from geotbr.models import native_engine
from geotbr.models.posterior import Diagnostics
from geotbr.models.protocol import Inputs
from geotbr.models.regression import Draws, Regression
from geotbr.models.standardised import Standardised

LATER = 14


def line(n=60, slope=0.5, noise=1.0, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(100, 10, (n + LATER, 1))
    y = 20 + slope * x[:n] + noise * rng.standard_normal((n, 1))
    return Inputs(y, x, np.empty((n + LATER, 0)), np.arange(n + LATER), cycle=7)


def spiked(field, size, count=1):
    inputs = line()
    values = getattr(inputs, field).copy()
    values[:count] += size
    return replace(inputs, **{field: values})


def by_quadrature(inputs, log_prior):
    """The posterior means and sds of beta and sigma on a grid, with intercept 0 and nu 4."""
    x, y = stats.zscore(inputs.x[: inputs.n_pre]), stats.zscore(inputs.y)
    beta, sigma = np.meshgrid((np.arange(500) + 0.5) / 125, np.geomspace(0.03, 3, 120))
    likelihood = stats.t.logpdf(y, 4, beta[..., None] * x, sigma[..., None]).sum(axis=2)
    density = likelihood + log_prior(beta) + stats.halfnorm.logpdf(sigma, scale=2) + np.log(sigma)
    weights = np.exp(density - density.max())
    for name, values in {"beta": beta, "sigma": sigma}.items():
        mean = np.average(values, weights=weights)
        yield name, mean, np.sqrt(np.average((values - mean) ** 2, weights=weights))


@pytest.mark.parametrize(
    ("inputs", "prior", "same"),
    [
        (line(n=10, noise=3), HalfNormal(2), stats.halfnorm(scale=2)),
        (line(slope=0), HalfNormal(2), stats.halfnorm(scale=2)),
        (line(slope=0), LogNormal(-1, 1), stats.lognorm(1, scale=np.exp(-1))),
        (spiked("controls", 150), HalfNormal(2), stats.halfnorm(scale=2)),
        (line(noise=0.4), Normal(0.2, 0.05), stats.norm(0.2, 0.05)),
    ],
    ids=["ten periods", "no slope", "skewed prior", "leverage", "two modes"],
)
def test_the_posterior_matches_quadrature(inputs, prior, same):
    fit = StudentT(beta=prior, intercept=Normal(0, 1e-6), nu=Gamma(4e8, 1e8)).fit(inputs)
    for name, mean, sd in by_quadrature(inputs, same.logpdf):
        assert fit.parameters[name].mean == pytest.approx(mean, abs=0.05 * sd)
        assert fit.parameters[name].sd == pytest.approx(sd, rel=0.05)


@pytest.mark.parametrize("n", [10, 60])
def test_simulation_based_calibration(n):
    """Truths drawn from the priors rank uniformly among the draws (Talts and others, 2018)."""
    rng, data = np.random.default_rng(n), Standardised.of(line(n))
    priors, ranks = StudentT(draws=100).fit(data.inputs).priors, []
    for seed in range(400):
        intercept, beta, sigma, nu = truth = [prior.draw(1, rng)[0] for prior in priors.values()]
        y = intercept + beta * data.design[:, 1] + sigma * rng.standard_t(nu, n + LATER)
        # Standardising y again would take the truth off the scale that it was drawn on.
        fit = native_engine.fit(Regression(replace(data, y=y[:n]), priors), 1000, seed)
        found = [*fit.parameters.values(), fit.counterfactual.total()]
        truth.append(data.in_data_units(y[n:]).sum())
        ranks.append([each.cdf(value) for each, value in zip(found, truth, strict=True)])
    assert stats.kstest(ranks, "uniform").pvalue.min() > 0.002


@pytest.mark.parametrize("inputs", [line(), line(n=10, slope=0)], ids=["usual", "hard"])
def test_the_monte_carlo_error_is_the_spread_over_seeds(inputs):
    fits = [StudentT(draws=1000).fit(inputs, seed) for seed in range(150)]
    for name in fits[0].parameters:
        stated = np.sqrt(np.mean([fit.diagnostics.monte_carlo_error[name] ** 2 for fit in fits]))
        assert np.std([fit.parameters[name].mean for fit in fits]) == pytest.approx(stated, rel=0.2)


@pytest.mark.parametrize("nu", [1, 4, 1e60])
def test_simulated_noise_is_student_t(nu):
    size = 50_000
    draws = Draws({}, np.full((1, size), 3.0), None, np.full(size, 2.0), np.full(size, nu))
    simulated = draws.simulate(slice(None), np.random.default_rng(1))[:, 0]
    assert stats.kstest(simulated, stats.t(nu, 3, 2).cdf).pvalue > 0.001


@pytest.mark.parametrize(
    "inputs",
    [
        line(noise=0),
        line(slope=0, noise=0),
        replace(line(), treated=line(noise=0).treated + 50 * np.eye(60, 1)),
    ],
    ids=["perfect", "constant", "perfect but for one"],
)
def test_a_perfect_fit_is_continued(inputs):
    fit = StudentT().fit(inputs)
    exact = np.polyval(np.polyfit(inputs.x[1:60], inputs.y[1:], 1), inputs.x[60:])
    assert fit.counterfactual.by_period().quantile(0.5) == pytest.approx(exact, rel=1e-7)
    assert fit.diagnostics.trustworthy


def test_a_constant_control_counts_for_nothing():
    inputs = replace(line(), controls=np.r_[np.full((60, 1), 0.1), np.full((LATER, 1), 9.0)])
    fit = StudentT().fit(inputs)
    assert fit.counterfactual.total().mean == pytest.approx(LATER * inputs.y.mean(), rel=0.01)
    assert fit.control_weights == 0


def test_outliers_leave_the_line_alone():
    fit = StudentT().fit(spiked("treated", 500, count=3))
    assert fit.control_weights == pytest.approx(0.5, abs=0.04)
    assert set(np.flatnonzero(np.abs(fit.innovations) > 4)) == {0, 1, 2}


def test_a_long_series_is_fitted_in_little_memory():
    inputs = line(n=3000)
    tracemalloc.start()
    fit = StudentT().fit(inputs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    assert fit.diagnostics.trustworthy
    assert fit.control_weights == pytest.approx(0.5, abs=0.01)


def test_more_draws_than_memory_should_hold_are_refused():
    long_test = replace(line(n=100), treated=line().treated[:14])
    with pytest.raises(InputError, match="`draws=` to 500,000 or fewer"):
        StudentT(draws=1_000_000).fit(long_test)


def test_a_covariate_has_a_coefficient_and_a_prior():
    price = np.random.default_rng(5).standard_normal((60 + LATER, 1))
    inputs = replace(line(), treated=line().treated - 3 * price[:60], covariates=price)
    free, held = (StudentT(covariates=Normal(0, sd)).fit(inputs) for sd in (1, 1e-4))
    assert free.parameters["covariate_0"].mean * inputs.y.std() == pytest.approx(-3, abs=0.3)
    assert held.parameters["covariate_0"].mean == pytest.approx(0, abs=1e-4)


def test_the_bands_nest_and_cover():
    inputs = line(n=300)
    fit = StudentT().fit(inputs)
    lower, upper = fit.replicate.quantile([0.05, 0.95])
    assert ((lower < inputs.y) & (inputs.y < upper)).mean() == pytest.approx(0.9, abs=0.04)
    assert (fit.regression.sd < fit.replicate.sd).all()
    assert (fit.replicate.sd < fit.prior_predictive.sd).all()
    assert fit.innovations.std() == pytest.approx(1, abs=0.06)


@given(st.floats(1e-6, 1e6), st.floats(1e-6, 1e6), st.floats(-100, 100))
def test_units_change_nothing(y_unit, x_unit, offset):
    inputs, model = line(), StudentT(draws=500)
    other = replace(
        inputs, treated=(inputs.treated + offset) * y_unit, controls=inputs.controls * x_unit
    )
    restored = model.fit(other).counterfactual.draws / y_unit - offset
    np.testing.assert_allclose(restored, model.fit(inputs).counterfactual.draws, rtol=1e-5)


@given(st.permutations(["counterfactual", "replicate", "prior_predictive", "regression"]))
def test_the_order_of_asking_changes_nothing(order):
    first, second = (StudentT(draws=200).fit(line(), seed=3) for _ in range(2))
    asked = {name: getattr(first, name).draws for name in order}
    for name in sorted(order):
        np.testing.assert_array_equal(getattr(second, name).draws, asked[name])


def test_a_native_fit_has_no_chains_and_survives_pickling():
    fit = pickle.loads(pickle.dumps(StudentT().fit(line())))
    assert fit.chains is fit.diagnostics.r_hat is fit.pymc_model is None
    assert 10_000 < fit.diagnostics.effective_size["beta"] < 20_000


@pytest.mark.parametrize(
    "fault",
    [
        {"effective_size": {"a": 90}},
        {"r_hat": {"a": np.nan}},
        {"divergences": 1},
        {"pareto_k": 0.8},
    ],
)
def test_any_fault_in_the_sampling_withdraws_trust(fault):
    sound = Diagnostics({"a": 0.01}, {"a": 5000}, {"a": 1.0}, 0, 0.1)
    assert sound.trustworthy
    assert not replace(sound, **fault).trustworthy


def test_prior_sensitivity_foretells_a_refit_under_stronger_priors():
    def fit(power):
        return StudentT(
            draws=200_000,
            intercept=Normal(0.3, 0.1 / power**0.5),
            beta=HalfNormal(2 / power**0.5),
            sigma=HalfNormal(0.2 / power**0.5),
            nu=Gamma(19 * power + 1, 2 * power),
        ).fit(line(n=20, noise=4))

    weaker, middle, stronger = (
        fit(power).counterfactual.total() for power in (0.5**0.5, 1, 2**0.5)
    )
    found = fit(1).prior_sensitivity
    assert found.shift == pytest.approx((stronger.mean - weaker.mean) / middle.sd, rel=0.1)
    assert found.sd_change == pytest.approx((stronger.sd - weaker.sd) / middle.sd, rel=0.15)
    assert found.shift > 0.1


def test_weak_priors_move_nothing_and_a_rigid_one_is_named():
    weak = StudentT().fit(line()).prior_sensitivity
    assert max(abs(weak.shift), abs(weak.sd_change)) < 0.02
    assert weak.pinned == ()
    assert StudentT(beta=Normal(0.5, 1e-4)).fit(line()).prior_sensitivity.pinned == ("beta",)


def test_the_repr_rebuilds_the_model():
    model = StudentT(draws=500, engine="pymc", sampler="pymc", beta=Normal(np.float64(1), 0.25))
    assert (
        eval(repr(model), {name: getattr(geotbr, name) for name in ("StudentT", "Normal")}) == model
    )
    assert repr(StudentT()) == "StudentT()"


def test_refits_are_native_and_keep_the_priors():
    refit = StudentT(engine="pymc", sampler="pymc", nu=Gamma(2, 0.1)).for_refits()
    assert refit == StudentT(draws=2000, nu=Gamma(2, 0.1))
    assert StudentT(engine="pymc", builder=print).for_refits().builder is print


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engine": "pymc3"}, "Did you mean 'pymc'"),
        ({"engine": "pymc", "sampler": "nutpy"}, "Did you mean 'nutpie'"),
        ({"sampler": "pymc"}, 'Add `engine="pymc"`'),
        ({"builder": print}, 'Add `engine="pymc"`'),
        ({"engine": "pymc", "builder": "mine"}, "takes a function"),
        ({"engine": "pymc", "builder": print, "beta": Normal(1, 1)}, "leave out `beta=`"),
        ({"draws": 10**9}, "`draws=`"),
        ({"engine": "pymc", "target_accept": 1}, "`target_accept=`"),
        ({"sigma": Normal(1, 1)}, "sigma must be positive"),
        ({"beta": 1.0}, "`beta=` takes one of geotbr's priors"),
    ],
)
def test_a_wrong_setting_is_named(options, message):
    with pytest.raises(InputError, match=message):
        StudentT(**options)
