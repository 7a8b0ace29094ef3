"""From the user's dates to the rows of the pre-period, the test and the cooldown."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from geotbr.analysis.groups import as_list
from geotbr.arrays import Mask
from geotbr.data.gaps import Missing, recurring
from geotbr.data.panel import DateLike, Panel
from geotbr.errors import InputError, check_count, listed_dates, listing
from geotbr.wording import count

Dates: TypeAlias = DateLike | Iterable[DateLike]
# The forecast's covariance is periods × periods.
MAX_LATER_PERIODS = 2_000


@dataclass(frozen=True)
class Window:
    """Positions on the panel's calendar, as slice bounds."""

    first: int
    start: int
    test_stop: int
    stop: int


def find_window(
    panel: Panel,
    start: DateLike,
    end: DateLike | None,
    cooldown: int,
    pre_start: DateLike | None,
) -> Window:
    check_count("cooldown", cooldown, least=0)
    if cooldown and end is None:
        raise InputError("A cooldown follows the campaign's last date, so it needs `end=` too.")
    calendar = panel.calendar()
    begins = locate(panel, start, "start")
    test_stop = len(calendar) if end is None else locate(panel, end, "end") + 1
    if test_stop <= begins:
        raise InputError(f"`end=` ({end}) is before `start=` ({start}).")
    if test_stop + cooldown > len(calendar):
        raise InputError(
            f"A cooldown of {count(cooldown, panel.step)} runs past the data, which has "
            f"{count(len(calendar) - test_stop, panel.step)} after `end=`."
        )
    if test_stop + cooldown - begins > MAX_LATER_PERIODS:
        raise InputError(f"A test and its cooldown last at most {MAX_LATER_PERIODS:,} periods.")
    first = first_position(panel, pre_start)
    if first > begins:
        raise InputError(f"`pre_start=` ({pre_start}) is after `start=` ({start}).")
    return Window(first, begins, test_stop, test_stop + cooldown)


def first_position(panel: Panel, pre_start: DateLike | None) -> int:
    if pre_start is None:
        return 0
    return int(panel.calendar().searchsorted(panel.parse_date(pre_start, "pre_start")))


def locate(panel: Panel, value: DateLike, option: str) -> int:
    """The period that `value` names, by its date in the data or by its first or last day."""
    day = panel.parse_date(value, option)
    position, calendar = _containing(panel, day), panel.calendar()
    if option == "end" and panel.step == "day" and position >= len(calendar):
        # The campaign may end on a weekday that the data never has, such as a closed Sunday.
        beyond = pd.date_range(calendar[-1], periods=min(position - len(calendar) + 2, 9))[1:]
        if not beyond.day_of_week.isin(panel.dates.day_of_week).any():
            return len(calendar) - 1
    if not 0 <= position < len(calendar):
        raise _outside(panel, day.date(), option)
    dated = calendar[position]
    edge = panel.period_end(dated) if option == "end" else panel.period_start(dated)
    if day not in (dated, edge):
        nearest = " or ".join(calendar[position : position + 2].strftime("%Y-%m-%d"))
        raise InputError(
            f"`{option}=` ({day:%Y-%m-%d}) falls inside a {panel.step}, and the data cannot be "
            f"split there. Use a {panel.step}'s date as the data has it, such as {nearest}."
        )
    return position


def excluded(panel: Panel, dates: Dates | None) -> Mask:
    """The periods of the calendar that hold any of the dates, or ranges written `first..last`."""
    mask = np.zeros(len(panel.calendar()), dtype=bool)
    items = as_list(dates)
    for item in items:
        ends = item.split("..") if isinstance(item, str) else [item]
        positions = [_containing(panel, panel.parse_date(end, "exclude_dates")) for end in ends]
        mask[max(min(positions), 0) : max(max(positions) + 1, 0)] = True
    # A standing list of holidays reaches beyond any one file, but one that misses it is a slip.
    if items and not mask.any():
        raise _outside(panel, listing(items, most=3, quoted=False), "exclude_dates")
    return mask


def cut(
    panel: Panel, metric: str, window: Window, left_out: Mask, missing: Missing | None
) -> tuple[Panel, int, int]:
    """The panel of the window's usable dates, and how many lie in the pre-period and the test."""
    calendar = panel.calendar()
    position = np.arange(len(calendar))
    row_of = np.full(len(calendar), -1)
    row_of[panel.time - panel.time[0]] = np.arange(len(panel.time))
    has_data = (row_of >= 0) & (np.isfinite(panel.columns[metric]).sum(axis=1) > 0)[row_of]
    inside = (window.first <= position) & (position < window.stop)
    wanted = inside & ~left_out

    lone = wanted & ~has_data & (position >= window.start)
    if lone.any():
        lone[~has_data] &= ~recurring(calendar[~has_data], calendar, panel.step == "day")
    if lone.any() and missing in (None, "drop-geos"):
        raise InputError(
            f"No geo has a whole {panel.step} of {metric!r} for {listed_dates(calendar[lone])} in "
            f"{panel.source}, after the start, so the effect there would be lost. Mend the data, "
            'leave that out with `exclude_dates=`, or choose `missing="interpolate"`.'
        )
    kept = wanted & (has_data | (lone & (missing != "drop-dates")))

    notes = list(panel.notes)
    if (skipped := wanted & ~kept).any():
        notes.append(f"Skipped {_counted(calendar[skipped], panel)} that no geo has.")
    if (dropped := inside & left_out).any():
        notes.append(f"Left out {_counted(calendar[dropped], panel)}.")
    if (dropped & (position >= window.start)).any():
        notes.append("The effect covers only the dates that remain, and so must a given cost.")
    rows = row_of[kept]
    columns = {
        name: np.where(rows[:, None] < 0, np.nan, values[rows])
        for name, values in panel.columns.items()
    }
    usable = replace(
        panel,
        dates=calendar[kept],
        time=position[kept],
        columns=columns,
        notes=tuple(notes),
        omitted=tuple(str(date.date()) for date in calendar[~wanted & (position < window.stop)]),
    )
    return usable, int(kept[: window.start].sum()), int(kept[window.start : window.test_stop].sum())


def days_covered(panel: Panel, start: pd.Timestamp, end: pd.Timestamp) -> int:
    """The days in the periods from `start` to `end` that have data or are regular closures."""
    calendar = panel.calendar()
    counted = calendar.isin(panel.dates)
    counted[~counted] = recurring(calendar[~counted], calendar, panel.step == "day")
    periods = calendar[counted & (start <= calendar) & (calendar <= end)]
    return sum((panel.period_end(each) - panel.period_start(each)).days + 1 for each in periods)


def _containing(panel: Panel, day: pd.Timestamp) -> int:
    """The position of the period that holds the day, which may lie beyond the calendar."""
    first = panel.period_start(panel.dates[0])
    if panel.step == "month":
        return 12 * (day.year - first.year) + day.month - first.month
    return (day - first).days // (7 if panel.step == "week" else 1)


def _outside(panel: Panel, value: object, option: str) -> InputError:
    return InputError(
        f"`{option}=` ({value}) is outside {panel.source}, which runs from "
        f"{panel.period_start(panel.dates[0]):%Y-%m-%d} to "
        f"{panel.period_end(panel.dates[-1]):%Y-%m-%d}."
    )


def _counted(dates: pd.DatetimeIndex, panel: Panel) -> str:
    return f"{count(len(dates), panel.step)} ({listed_dates(dates)})"
