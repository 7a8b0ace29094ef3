"""The change in spend that an experiment made, and the return on it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from geotbr.analysis.estimate import Estimate, surely_positive
from geotbr.analysis.experiment import Experiment
from geotbr.models.distributions import Distribution, Sample
from geotbr.models.protocol import Model

RATIO_DRAWS = 40_000


@dataclass(frozen=True)
class Spend:
    """Totals over the test, without the cooldown, in the treated geos."""

    change: float
    """Negative when ads were paused or held back."""
    counterfactual: float | None
    """What would have been spent; unknown when the change was given as a number."""
    distribution: Distribution | None = None
    """Of the change, where it had to be estimated."""

    def may_be_zero(self, level: float) -> bool:
        if self.distribution is None:
            return self.change == 0
        return not surely_positive(self.distribution.affine(0, np.sign(self.change)), level)


def measure_spend(experiment: Experiment, cost: str | float, model: Model, seed: int) -> Spend:
    if not isinstance(cost, str):
        return Spend(float(cost), None)
    spend, start = experiment.panel.columns[cost], experiment.n_pre
    test = slice(start, start + experiment.n_test)
    spent = float(spend[test, experiment.treated].sum())
    if not spend[:start].any():
        # With no earlier spend to fit, the treated geos would have spent in proportion to size.
        in_controls = float(spend[test, experiment.control].sum())
        before = experiment.inputs
        usual = in_controls and in_controls * float(before.y.sum() / before.x[:start].sum())
        return Spend(spent - usual, usual)

    inputs = replace(experiment, metric=cost, covariates=()).inputs.until(test.stop)
    counterfactual = model.fit(inputs, seed + 1).counterfactual.total()
    usual = float(counterfactual.quantile(0.5))
    return Spend(spent - usual, usual, counterfactual.affine(spent, -1))


def return_on(spend: Spend, effect: Distribution, level: float, seed: int) -> Estimate:
    if spend.distribution is None:
        return Estimate.of_ratio(effect.affine(0, 1 / spend.change), level)
    effects, changes = np.random.default_rng(seed).spawn(2)
    ratios = effect.draw(RATIO_DRAWS, effects) / spend.distribution.draw(RATIO_DRAWS, changes)
    return Estimate.of_ratio(Sample(ratios), level)
