import numpy as np
import pytest
from scipy import stats

from geotbr.models.importance import Proposal, pareto_k, sample


def guess(*centre):
    return Proposal(np.array(centre, dtype=float), np.eye(len(centre)))


def test_a_distant_narrow_ridge_is_found():
    target = stats.multivariate_normal([40, -3], 1e-4 * np.array([[1, 0.99], [0.99, 1]]))
    sampled = sample(
        lambda at: target.logpdf(at.T), [guess(0, 0)], 20_000, np.random.default_rng(0)
    )
    assert sampled.draws.shape == (2, 20_000)
    assert sampled.draws.mean(axis=1) == pytest.approx(target.mean, abs=4e-4)
    assert np.cov(sampled.draws) == pytest.approx(target.cov, rel=0.05)


def test_two_modes_get_their_due_shares():
    def target(at):
        modes = stats.norm(-50, 0.1).logpdf(at[0]), stats.norm(50, 2).logpdf(at[0])
        return np.logaddexp(np.log(0.2) + modes[0], np.log(0.8) + modes[1])

    sampled = sample(target, [guess(-49), guess(49)], 20_000, np.random.default_rng(0))
    assert (sampled.draws < 0).mean() == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize("shape", [-0.3, 0.3, 0.9])
def test_pareto_k_recovers_a_known_tail(shape):
    weights = stats.genpareto(shape).rvs(400_000, random_state=0)
    assert pareto_k(np.log(weights)) == pytest.approx(shape, abs=0.1)


def test_pareto_k_condemns_weights_that_one_draw_carries():
    assert pareto_k(np.r_[0, np.full(999, -5000.0)]) == np.inf
