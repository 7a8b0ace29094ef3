"""How large an effect must be for a test on a given split to find it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import special

from geotbr.analysis.experiment import Experiment
from geotbr.analysis.plan import PreAnalysis
from geotbr.arrays import Ints
from geotbr.data.panel import Panel
from geotbr.models.classic import Classic
from geotbr.models.distributions import Distribution, Student
from geotbr.models.protocol import Inputs, Model, noise_floor

# matched_markets allows for the controls' mean moving by this quantile of its distribution.
_CONTROL_SHIFT = 0.9


def rehearsal(panel: Panel, metric: str, treated: Ints, control: Ints, later: int) -> Experiment:
    """The history, followed by a mock test in which its last stretch repeats."""
    n = len(panel.dates)
    cycle = panel.cycle if panel.cycle <= n else 1
    stretch = min(-(-later // cycle), n // cycle) * cycle
    rows = np.r_[np.arange(n), n - stretch + np.arange(later) % stretch]
    time = np.r_[panel.time, panel.time[-1] + 1 + np.arange(later)]
    extended = replace(panel.select(rows, slice(None)), time=time)
    return Experiment(extended, metric, treated, control, n, later)


def cumulative_error(inputs: Inputs, model: Model, seed: int) -> Distribution:
    """The forecast's error, summed up to each later period."""
    if isinstance(model, Classic):
        return _textbook_error(inputs)
    cumulative = model.for_refits().fit(inputs, seed).counterfactual.cumulative()
    return cumulative.affine(-cumulative.quantile(0.5), 1)


def _textbook_error(inputs: Inputs) -> Student:
    """The scale behind matched_markets' required impact (Au, 2018).

    It is Tσ√(φ(n + 1)/(nT(n − 1)) + 1/n + 1/T), with φ the 0.9 quantile of F(1, n − 1).
    """
    n, later = inputs.n_pre, np.arange(1, inputs.n_later + 1)
    errors = inputs.y - Classic().fit(inputs).regression.mean
    sigma = max(float(np.sqrt(errors @ errors / (n - 2))), noise_floor(inputs.y))
    shift = special.fdtri(1, n - 1, _CONTROL_SHIFT) * (n + 1) / (n * later * (n - 1))
    return Student(np.zeros(len(later)), later * sigma * np.sqrt(shift + 1 / n + 1 / later), n - 2)


def pre_analysis(
    inputs: Inputs, n_pre: int, later: int, level: float, recycle: bool
) -> PreAnalysis | None:
    """Slide a pre-period and a test along the history, round its end if `recycle`."""
    n = inputs.n_pre
    if n_pre + later > n:
        return None
    firsts = np.arange(n if recycle else n - n_pre - later + 1)
    y, x = inputs.y[:, None], inputs.x[:n, None]
    scales = []
    for first in firsts:
        rows = (first + np.arange(n_pre + later)) % n
        window = Inputs(y[rows[:n_pre]], x[rows], x[rows, :0], np.arange(len(rows)), inputs.cycle)
        scales.append(Classic().fit(window).counterfactual.total().quantile([0.5, (1 + level) / 2]))
    spend = float(np.median(np.diff(scales)))
    scale = spend / float(special.stdtrit(n_pre - 2, (1 + level) / 2))
    return PreAnalysis(n_pre, len(firsts), scale, spend)
