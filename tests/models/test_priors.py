import numpy as np
import pytest
from scipy import stats

from geotbr import Gamma, HalfNormal, InputError, LogNormal, Normal


@pytest.mark.parametrize(
    ("prior", "same"),
    [
        (Normal(-1, 3), stats.norm(-1, 3)),
        (HalfNormal(2), stats.halfnorm(scale=2)),
        (LogNormal(0.5, 0.7), stats.lognorm(0.7, scale=np.exp(0.5))),
        (Gamma(20, 2), stats.gamma(20, scale=0.5)),
    ],
)
def test_a_prior_is_the_distribution_that_it_names(prior, same):
    values = same.ppf([0.01, 0.3, 0.6, 0.99])
    assert np.ptp(prior.log_density(values) - same.logpdf(values)) < 1e-12
    assert prior.moments == pytest.approx((same.mean(), same.std()))
    assert prior.positive == (same.support()[0] == 0)
    assert stats.kstest(prior.draw(5000, np.random.default_rng(0)), same.cdf).pvalue > 0.001


@pytest.mark.parametrize(
    ("family", "arguments", "culprit"),
    [
        (Normal, (0, 0), "sigma"),
        (Normal, (np.nan, 1), "mu"),
        (HalfNormal, ("2",), "sigma"),
        (Gamma, (2, -1), "rate"),
        (LogNormal, (0, np.inf), "sigma"),
        (LogNormal, (0, 100), "sigma"),
    ],
)
def test_an_impossible_argument_is_named(family, arguments, culprit):
    with pytest.raises(InputError, match=f"{culprit} of (a )?{family.__name__}"):
        family(*arguments)
