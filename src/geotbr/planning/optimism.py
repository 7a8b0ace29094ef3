"""How much better a searched split looks on its history than it will turn out to be."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from geotbr.arrays import Floats
from geotbr.planning.covariance import moving_average
from geotbr.planning.randomise import draw
from geotbr.planning.rules import Splits
from geotbr.planning.search import Search, descents_for

# Fitted to the 90th percentile of the error in mock experiments on eight real panels.
OF_MEASURED = 0.35
OF_ADVANTAGE = 0.2
_CHOSEN, _UNCHOSEN = 4, 16
_MOST = 3.0


def widening(search: Search, best: Splits, rng: np.random.Generator) -> float:
    """The factor for intervals on a split as good as `best`: at least 1, and 1 if it had no rivals.

    The search is run again without the history's last stretch. Its splits' errors grow from the
    part that it saw to the part that it did not; so do random splits' errors, and only the excess
    is owed to selection. One stretch measures that roughly, so it is blended with the advantage
    that `best` claims over random splits, of which a steady part proves false.
    """
    rules = search.rules
    drawn = rules.buffered(draw(rules, 4 * _UNCHOSEN, rng))
    unchosen = drawn[rules.has_every_group(drawn)]
    unchosen = unchosen[rules.violation(unchosen).argsort(kind="stable")[:_UNCHOSEN]]
    if not len(unchosen):
        return 1.0
    advantage = np.mean([_log_error(search, split) for split in unchosen]) - _log_error(
        search, best
    )
    held = min(search.horizon, len(search.values) // 3)
    earlier = replace(search, values=search.values[:-held])
    chosen = earlier.run(descents_for(rules), rng).optima[:_CHOSEN]
    measured = _log_decay(earlier, search.values, chosen) - _log_decay(
        earlier, search.values, unchosen
    )
    return float(
        np.clip(np.exp(OF_MEASURED * measured + OF_ADVANTAGE * advantage), 1, _MOST).round(2)
    )


def _log_error(search: Search, split: Splits) -> float:
    return float(np.log(search.spreads(split) / _shares(search, split)).mean())


def _log_decay(earlier: Search, values: Floats, splits: Splits) -> float:
    """The log of the splits' error after the earlier search's history, over that within it."""
    seen = len(earlier.values)
    contrasts = [earlier.criterion.contrasts(split) / _shares(earlier, split) for split in splits]
    errors = (values - earlier.values.mean(axis=0)) @ np.hstack(contrasts) / np.abs(values).mean()
    width = max((len(values) - seen) // 4, 1)
    before, after = (moving_average(part, width) ** 2 for part in np.split(errors, [seen]))
    return float(np.log((after.mean() + 1e-20) / (before.mean() + 1e-20)) / 2)


def _shares(search: Search, split: Splits) -> Floats:
    return np.bincount(split, search.rules.share)[search.rules.cells].clip(1e-20)
