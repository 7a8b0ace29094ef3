"""How well a split's controls would predict its cells, for many splits at once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geotbr.arrays import Floats
from geotbr.planning.rules import CONTROL, Splits

_FACTORS = 4


@dataclass(frozen=True, eq=False)
class Criterion:
    loadings: Floats
    own: Floats
    volume: Floats
    weighs_controls: bool

    @classmethod
    def of(cls, values: Floats, horizon: int, weighs_controls: bool) -> Criterion:
        values = values / np.abs(values).mean()
        centred = values - values.mean(axis=0)
        total = centred.sum(axis=1)
        slopes = total @ centred / (total @ total or 1)
        rest = centred - np.outer(total, slopes)
        width = max(min(horizon, len(values) // 4), 1)
        running = np.vstack([np.zeros(values.shape[1]), rest.cumsum(axis=0)])
        means = (running[width:] - running[:-width]) / width / np.sqrt(len(values))
        spread = np.sqrt((means**2).sum(axis=0)) + 1e-9
        _, strength, axes = np.linalg.svd(means / spread, full_matrices=False)
        shared = axes[:_FACTORS].T * strength[:_FACTORS] * np.sqrt(0.5)
        own = spread**2 * (1 - (shared**2).sum(axis=1))
        loadings = np.column_stack([slopes * total.std(), shared * spread[:, None]])
        return cls(loadings, own, values.mean(axis=0), weighs_controls)

    def error(self, splits: Splits, cells: range, power: float = 1) -> Floats:
        controls = (splits == CONTROL).astype(float)
        members = np.stack([splits == cell for cell in cells], axis=1).astype(float)
        exposure, own = members @ self.loadings, members @ self.own
        if self.weighs_controls:
            rank = self.loadings.shape[1]
            precision = (controls @ self._information).reshape(-1, rank, rank) + np.eye(rank)
            solved = np.linalg.solve(precision, exposure.swapaxes(1, 2)).swapaxes(1, 2)
            variance = own + (exposure * solved).sum(axis=2)
        else:
            control = (controls @ self.loadings)[:, None]
            spread = (control**2).sum(axis=2) + (controls @ self.own)[:, None] + 1e-300
            variance = (
                own + (exposure**2).sum(axis=2) - (exposure * control).sum(axis=2) ** 2 / spread
            )
        volume = np.maximum(members @ self.volume, 1e-12)
        return np.asarray((np.sqrt(variance.clip(0)) / volume**power).max(axis=1))

    @cached_property
    def _information(self) -> Floats:
        outer = self.loadings[:, :, None] * self.loadings[:, None, :]
        return np.asarray(outer.reshape(len(outer), -1) / self.own[:, None])
