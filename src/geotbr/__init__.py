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
    from geotbr.analysis.backtest import Backtest as Backtest
    from geotbr.analysis.backtest import backtest as backtest
    from geotbr.analysis.batch import batch as batch
    from geotbr.analysis.checks import Check as Check
    from geotbr.analysis.compare import Comparison as Comparison
    from geotbr.analysis.compare import compare as compare
    from geotbr.analysis.estimate import Estimate as Estimate
    from geotbr.analysis.metrics import Results as Results
    from geotbr.analysis.metrics import analyze_metrics as analyze_metrics
    from geotbr.analysis.plan import Plan as Plan
    from geotbr.analysis.result import Result as Result
    from geotbr.data.simulate import simulate as simulate
    from geotbr.models.adaptive import Adaptive as Adaptive
    from geotbr.models.classic import Classic as Classic
    from geotbr.models.priors import Gamma as Gamma
    from geotbr.models.priors import HalfNormal as HalfNormal
    from geotbr.models.priors import LogNormal as LogNormal
    from geotbr.models.priors import Normal as Normal
    from geotbr.models.student_t import StudentT as StudentT
    from geotbr.models.time_varying import TimeVarying as TimeVarying
    from geotbr.output.saved import SavedResult as SavedResult
    from geotbr.output.saved import load_result as load_result
    from geotbr.planning.design import design as design
    from geotbr.planning.power import power as power
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'geotbr' has no attribute {name!r}")
        return getattr(import_module(f"geotbr.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted(__all__)
