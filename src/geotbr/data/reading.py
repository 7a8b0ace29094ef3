"""The one way in: a file or a frame becomes a `Panel`."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, Unpack

import numpy as np
import pandas as pd

from geotbr.data.names import as_name, fold, match
from geotbr.data.panel import DateLike, Panel, Step
from geotbr.errors import InputError


class ArrowTable(Protocol):
    """A Polars or Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Source: TypeAlias = str | PathLike[str] | pd.DataFrame | ArrowTable


class ReadOptions(TypedDict, total=False):
    """How to read the data. Every entry point takes these as keywords."""

    date: str
    geo: str
    duplicates: Literal["sum", "drop"] | None
    sheet: str | int | None
    roll_up: Literal["day", "week"] | None


def _load(source: Source) -> tuple[pd.DataFrame, str]:
    if isinstance(source, str | PathLike):
        return pd.read_csv(source, dtype=str, keep_default_na=False), Path(source).name
    return pd.DataFrame(source), "the data"


def read_geo_table(source: Source, geo: str = "geo") -> pd.DataFrame:
    """A small table of text, indexed by geo."""
    frame, name = _load(source)
    key = frame.columns[match([geo], list(frame.columns), "column", name)[0]]
    return frame.map(as_name).set_index(key)


def read_panel(
    data: Source | Panel,
    columns: Sequence[str],
    *,
    group: Source | None = None,
    averaged: Sequence[str] = (),
    week_of: DateLike | None = None,
    **options: Unpack[ReadOptions],
) -> Panel:
    """Read `columns`, the metric first, as dates × geos."""
    if isinstance(data, Panel):
        return data
    frame, source = _load(data)

    def column(name: str) -> pd.Series:
        return frame.iloc[:, match([name], list(frame.columns), "column", source)[0]]

    rows, days = pd.factorize(column(options.get("date", "date")), sort=True)
    dates = pd.DatetimeIndex(pd.to_datetime(days))
    codes, written = pd.factorize(column(options.get("geo", "geo")))
    geos, order = np.unique([as_name(name) for name in written.tolist()], return_inverse=True)
    cells = rows * len(geos) + order[codes]
    if np.bincount(cells).max() > 1:
        raise InputError(f"There are two rows for one geo and date in {source}.")
    grids = {}
    for name in columns:
        grids[name] = np.full((len(dates), len(geos)), np.nan)
        grids[name].flat[cells] = pd.to_numeric(column(name)).to_numpy(float)
    labels: dict[str, str] = {}
    if isinstance(group, str) and not Path(group).is_file():
        first = np.unique(order[codes], return_index=True)[1]
        labels = dict(zip(geos.tolist(), map(fold, column(group).iloc[first]), strict=True))
    elif group is not None:
        table = read_geo_table(group, options.get("geo", "geo"))
        labels = {str(geo): fold(label) for geo, label in table.iloc[:, 0].items() if geo in geos}
    elapsed = (dates - dates[0]).days.to_numpy()
    step: Step = "day"
    if (dates.day == 1).all():
        step, elapsed = "month", np.rint(elapsed / 30.437).astype(np.int64)
    elif not (elapsed % 7).any():
        step, elapsed = "week", elapsed // 7
    return Panel(dates, elapsed, step, tuple(geos.tolist()), grids, labels, source)
