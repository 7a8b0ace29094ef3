"""The validated table of dates by geos that every later step reads."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from geotbr.arrays import Floats, Ints, Mask
from geotbr.data.names import match
from geotbr.errors import InputError

Step: TypeAlias = Literal["day", "week", "month"]
DateLike: TypeAlias = str | int | date
CYCLES: Mapping[Step, int] = {"day": 7, "week": 52, "month": 12}


@dataclass(frozen=True, eq=False)
class Panel:
    dates: pd.DatetimeIndex
    """The dates that have rows, in order, at midnight and with no zone."""
    time: Ints
    """Each date's position on the calendar, in steps from the first date that was read."""
    step: Step
    geos: tuple[str, ...]
    """In sorted order, so that the order of rows changes nothing."""
    columns: Mapping[str, Floats]
    """Dates × geos, NaN where absent, under each name as the caller gave it."""
    labels: Mapping[str, str]
    """Each labelled geo's group; empty without `group`."""
    source: str
    """What messages call the data: its file name, or "the data"."""
    notes: tuple[str, ...] = ()

    @property
    def cycle(self) -> int:
        return CYCLES[self.step]

    def select(self, rows: Mask | Ints | slice, geos: Mask | Ints | slice) -> Panel:
        """The panel of just those dates and geos."""
        kept = tuple(np.array(self.geos, dtype=object)[geos])
        return replace(
            self,
            dates=self.dates[rows],
            time=self.time[rows],
            geos=kept,
            columns={name: values[rows][:, geos] for name, values in self.columns.items()},
            labels={geo: self.labels[geo] for geo in kept if geo in self.labels},
        )

    def find_geos(self, names: Iterable[object]) -> Ints:
        """Each name's column, forgiving case, spaces and type; InputError if one is unknown."""
        return np.array(match(names, self.geos, "geo", self.source), dtype=np.int64)

    def parse_date(self, value: DateLike, option: str) -> pd.Timestamp:
        """A date as the user typed it for `option`; it need not be one of `dates`."""
        try:
            return pd.Timestamp(str(value)).tz_localize(None).normalize()
        except ValueError:
            raise InputError(
                f"`{option}=` needs a date such as 2022-07-01, not {value!r}."
            ) from None

    def calendar(self) -> pd.DatetimeIndex:
        """Every step from the first date to the last, those without rows included."""
        every = {"day": "D", "week": "7D", "month": "MS"}[self.step]
        return pd.date_range(self.dates[0], self.dates[-1], freq=every, unit=self.dates.unit)

    def period_end(self, first_day: pd.Timestamp) -> pd.Timestamp:
        """The last day of the period that is dated `first_day`."""
        days = {"day": 1, "week": 7, "month": first_day.days_in_month}[self.step]
        return first_day + pd.Timedelta(days=days - 1)
