"""Choosing among the splits that the rules allow."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from geotbr.analysis.backtest import Progress
from geotbr.analysis.plan import Plan, table
from geotbr.arrays import Floats
from geotbr.models.registry import DEFAULT_MODEL
from geotbr.planning.assessment import Assessment
from geotbr.planning.criterion import Criterion
from geotbr.planning.randomise import randomised
from geotbr.planning.rules import CONTROL, Rules, Splits
from geotbr.planning.search import search
from geotbr.planning.setting import History, Terms

NEAR_BEST = 1.05
_ALTERNATIVES = 4


@dataclass(frozen=True, eq=False)
class Choice:
    history: History
    terms: Terms
    rules: Rules
    cells: list[str]
    progress: Progress | None

    def plan(self, assignment: str, notes: tuple[str, ...]) -> Plan:
        rng = np.random.default_rng(self.terms.seed)
        if assignment != "search":
            split = randomised(self.rules, rng, stratified=assignment == "stratified")
            return self._assess(split, 1.0).plan(assignment, notes)
        weighs = self.terms.model.name == DEFAULT_MODEL
        criterion = Criterion.of(self.rules.pooled(self.history.values), self.terms.horizon, weighs)
        splits, errors = search(
            self.rules, partial(criterion.error, cells=self.rules.cells), rng, not weighs
        )
        chosen = int(rng.integers((errors <= NEAR_BEST * errors[0]).sum()))
        plan = self._assess(splits[chosen], 1.3).plan(assignment, notes)
        others = np.delete(np.arange(len(splits)), chosen)[:_ALTERNATIVES]
        lifts = plan.mde * errors[others] / errors[chosen]
        return replace(plan, alternatives=self._alternatives(splits[others], lifts))

    def _assess(self, split: Splits, widening: float) -> Assessment:
        roles = split[self.rules.unit_of]
        cells = {name: np.flatnonzero(roles == role) for name, role in self._roles}
        control = np.flatnonzero(roles == CONTROL)
        return Assessment(self.history, self.terms, cells, control, widening)

    def _alternatives(self, splits: Splits, lifts: Floats) -> pd.DataFrame:
        rows = []
        for number, (split, lift) in enumerate(zip(splits, lifts, strict=True), start=1):
            other = self._assess(split, 1.0)
            rows += [
                (number, cell, list(other.names(geos)), self.history.share[geos].sum(), lift)
                for cell, geos in other.cells.items()
            ]
        return table("alternatives", rows)

    @property
    def _roles(self) -> list[tuple[str, int]]:
        return list(zip(self.cells, self.rules.cells, strict=True))
