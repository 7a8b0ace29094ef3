"""Local search for the splits that meet the rules with the least error."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from geotbr.arrays import Floats
from geotbr.planning.feasibility import any_split
from geotbr.planning.randomise import draw
from geotbr.planning.rules import CONTROL, OUT, Rules, Splits

Objective: TypeAlias = Callable[[Splits], Floats]
_CHAINS, _MOVES = 6, 48
_KEPT = 200
# Any split that meets the rules costs less than any that does not.
_BROKEN = 1e3


def search(
    rules: Rules, objective: Objective, rng: np.random.Generator, drop_controls: bool
) -> tuple[Splits, Floats]:
    def cost(splits: Splits) -> Floats:
        buffered = rules.buffered(splits)
        violation = rules.violation(buffered)
        costs = _BROKEN + violation
        sound = violation == 0
        costs[sound] = np.log(objective(buffered[sound]) + 1e-300)
        return costs

    starts = draw(rules, _CHAINS * _MOVES, rng)
    splits, costs = _descend(rules, cost, starts, rng, drop_controls)
    if costs[0] >= _BROKEN:
        starts = np.tile(any_split(rules), (_CHAINS, 1))
        splits, costs = _descend(rules, cost, starts, rng, drop_controls)
    return splits[costs < _BROKEN], np.exp(costs[costs < _BROKEN])


def _descend(
    rules: Rules, cost: Objective, starts: Splits, rng: np.random.Generator, drop_controls: bool
) -> tuple[Splits, Floats]:
    costs = cost(starts)
    best = costs.argsort(kind="stable")[:_CHAINS]
    chains, costs = starts[best], costs[best]
    seen, seen_costs = [chains.copy()], [costs.copy()]
    rows = np.arange(len(chains))
    for _ in range(20 + rules.n_units // 2):
        moved = _moves(rules, chains, rng, drop_controls)
        moved_costs = cost(moved.reshape(-1, rules.n_units)).reshape(len(chains), -1)
        best = moved_costs.argmin(axis=1)
        seen.append(moved[rows, best])
        seen_costs.append(moved_costs[rows, best])
        better = seen_costs[-1] < costs
        chains[better], costs[better] = seen[-1][better], seen_costs[-1][better]
    order = np.hstack(seen_costs).argsort(kind="stable")
    splits = rules.buffered(np.vstack(seen)[order])
    distinct = sorted(
        {split.tobytes(): at for at, split in reversed(list(enumerate(splits)))}.values()
    )
    return splits[distinct[:_KEPT]], np.hstack(seen_costs)[order][distinct[:_KEPT]]


def _moves(rules: Rules, chains: Splits, rng: np.random.Generator, drop_controls: bool) -> Splits:
    moved = np.repeat(chains, _MOVES, axis=0)
    rows = np.arange(len(moved))
    free = np.flatnonzero(rules.allowed.sum(axis=1) > 1)
    if not len(free):
        return chains[:, None]
    first, second = rng.choice(free, (2, len(moved)))
    role = rng.integers(OUT if drop_controls else CONTROL, rules.allowed.shape[1], len(moved))
    swap = rng.random(len(moved)) < 0.7
    old = moved[rows, first]
    moved[rows, first] = np.where(swap, moved[rows, second], role)
    moved[rows[swap], second[swap]] = old[swap]
    return moved.reshape(len(chains), _MOVES, -1)
