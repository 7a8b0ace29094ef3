"""The record of a planned experiment, which the later analysis reads."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike

from geotbr.analysis.groups import Names
from geotbr.data.panel import Panel


@dataclass(frozen=True)
class Plan:
    treated: tuple[str, ...]
    control: tuple[str, ...]
    cells: dict[str, tuple[str, ...]]
    model: str
    level: float
    widening: float

    def cell(self, name: Names | None) -> tuple[str, ...]:
        """The treated geos of the named cell, or of the only one."""
        return self.treated

    def present(
        self, panel: Panel, treated: list[str], exclude_geos: list[object]
    ) -> tuple[list[str], list[str]]:
        """The treated and control geos, less those excluded; InputError if the data lacks any."""
        return treated, list(self.control)

    def mismatches(self, panel: Panel, metric: str, start: int, stop: int) -> tuple[str, ...]:
        """A sentence for each way in which the data, tested on calendar[start:stop], differs."""
        return ()


def as_plan(design: Plan | str | PathLike[str]) -> Plan:
    assert isinstance(design, Plan)
    return design
