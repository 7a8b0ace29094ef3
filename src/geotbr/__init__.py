"""Plan and analyse geo experiments with time-based regression."""

from importlib import import_module
from typing import TYPE_CHECKING

from geotbr.errors import InputError as InputError

__version__ = "0.1.0"

# Each name is imported on first use, so that `geotbr --help` does not wait for pandas.
_MODULES = {
    "analysis.analyze": ["analyze"],
    "analysis.backtest": ["Backtest", "backtest"],
    "analysis.batch": ["batch"],
    "analysis.checks": ["Check"],
    "analysis.compare": ["Comparison", "compare"],
    "analysis.estimate": ["Estimate"],
    "analysis.metrics": ["Results", "analyze_metrics"],
    "analysis.plan": ["Plan"],
    "analysis.result": ["Result"],
    "data.simulate": ["simulate"],
    "models.adaptive": ["Adaptive"],
    "models.classic": ["Classic"],
    "models.priors": ["Gamma", "HalfNormal", "LogNormal", "Normal"],
    "models.student_t": ["StudentT"],
    "models.time_varying": ["TimeVarying"],
    "output.saved": ["SavedResult", "load_result"],
    "planning.design": ["design"],
    "planning.power": ["power"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = ["InputError", *_HOMES]

if TYPE_CHECKING:
    from geotbr.analysis.analyze import analyze as analyze
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'geotbr' has no attribute {name!r}")
        return getattr(import_module(f"geotbr.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted(__all__)
