"""One experiment, judged on several metrics."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from geotbr.analysis.analyze import analyze, read_for
from geotbr.analysis.call import Call
from geotbr.analysis.groups import as_list
from geotbr.analysis.outputs import Outputs
from geotbr.analysis.result import Result
from geotbr.data.reading import Source
from geotbr.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Results(Outputs, Mapping[str, Result]):
    """Each metric's `Result`, by name."""

    by_metric: Mapping[str, Result]
    call: Call

    def __getitem__(self, metric: str) -> Result:
        return self.by_metric[metric]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_metric)

    def __len__(self) -> int:
        return len(self.by_metric)


def analyze_metrics(data: Source, *, metrics: Sequence[str], **options: Any) -> Results:
    """`analyze` each of the metrics, with the same other arguments, reading the data once."""
    call = Call.of(analyze_metrics, locals())
    names = as_list(metrics)
    if not names:
        raise InputError("`metrics=` needs at least one column.")
    panel = read_for(data, names, [options.get("cost")], options)
    return Results({name: analyze(panel, metric=name, **options) for name in names}, call)
