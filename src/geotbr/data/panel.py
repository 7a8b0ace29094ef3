"""The validated table of dates by geos that every later step reads."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from geotbr.arrays import Floats, Ints, Mask
from geotbr.data.dates import Days, Order, different, readings
from geotbr.data.names import match, rejoined
from geotbr.errors import InputError

Step: TypeAlias = Literal["day", "week", "month"]
DateLike: TypeAlias = str | int | date | np.datetime64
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
    """Each labelled geo's group, in lower case."""
    source: str
    """What messages call the data: its file name, or "the data"."""
    notes: tuple[str, ...] = ()
    omitted: tuple[str, ...] = ()
    """The dates that the user asked to leave out."""
    date_order: Order | None = None
    """How the data writes dates such as 01/02/2022, if it does."""
    day_of_month: int = 1
    """The day on which monthly data is dated; 31 is each month's last."""
    day_of_week: int = 0
    """The day of its own week on which weekly data is dated; 6 is the last."""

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

    def noting(self, note: str) -> Panel:
        return replace(self, notes=(*self.notes, note))

    def find_geos(self, names: Iterable[object]) -> Ints:
        """Each name's column, forgiving case, spaces and type; InputError if one is unknown."""
        return np.array(
            match(rejoined(names, self.geos), self.geos, "geo", self.source), dtype=np.int64
        )

    def parse_date(self, value: DateLike, option: str) -> pd.Timestamp:
        """A date as the user typed it for `option`; it need not be one of `dates`."""
        found = [reading for reading in readings([value]) if not np.isnat(reading.days[0])]
        if not found or (found[0].names_months and self.step != "month"):
            raise InputError(f"`{option}=` needs a date such as 2022-07-01, not {str(value)!r}.")
        if found[0].names_months:
            return _stamp(in_months(found[0].days, self.day_of_month))
        found = different([r for r in found if r.order == self.date_order] or found)
        days = [_stamp(reading.days) for reading in found]
        if len(days) == 1:
            return days[0]
        first = self.period_start(self.dates[0])
        inside = [day for day in days if first <= day <= self.period_end(self.dates[-1])]
        if len(inside) != 1:
            choices = " or ".join(f"{day:%Y-%m-%d}" for day in inside or days)
            raise InputError(
                f"`{option}=` ({value}) could be {choices}, and {self.source} runs from "
                f"{self.dates[0]:%Y-%m-%d} to {self.dates[-1]:%Y-%m-%d}. Type the year first."
            )
        return inside[0]

    def calendar(self) -> pd.DatetimeIndex:
        """Every step from the first date to the last, those without rows included."""
        steps = np.arange(self.time[-1] - self.time[0] + 1)
        if len(steps) == len(self.dates):
            return self.dates
        first = self.dates.to_numpy()[:1]
        if self.step == "month":
            return as_dates(in_months(first.astype("datetime64[M]") + steps, self.day_of_month))
        return as_dates(first.astype("datetime64[D]") + steps * (7 if self.step == "week" else 1))

    def period_start(self, dated: pd.Timestamp) -> pd.Timestamp:
        """The first day of the period that has that date."""
        if self.step == "month":
            return dated.replace(day=1)
        return dated - pd.Timedelta(days=self.day_of_week)

    def period_end(self, dated: pd.Timestamp) -> pd.Timestamp:
        """The last day of the period that has that date."""
        if self.step == "month":
            return dated.replace(day=dated.days_in_month)
        return self.period_start(dated) + pd.Timedelta(days=6 if self.step == "week" else 0)


def as_dates(days: Days) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(days.astype("datetime64[us]"))


def _stamp(days: Days) -> pd.Timestamp:
    return pd.Timestamp(np.datetime64(days[0], "us"))


def in_months(dates: Days, day: int) -> Days:
    """That day of each date's month, or its last if it is too short."""
    months = dates.astype("datetime64[M]")
    last = (months + 1).astype("datetime64[D]") - 1
    return np.asarray(np.minimum(months.astype("datetime64[D]") + (day - 1), last))
