"""Each kind of answer in plain words, written once for the terminal, notebooks and reports."""

from geotbr.analysis.backtest import Backtest
from geotbr.analysis.compare import Comparison
from geotbr.analysis.metrics import Results
from geotbr.analysis.plan import Plan
from geotbr.analysis.result import Result
from geotbr.output.readout.backtest import of_backtest
from geotbr.output.readout.comparison import of_comparison
from geotbr.output.readout.parts import Readout
from geotbr.output.readout.plan import of_plan
from geotbr.output.readout.result import of_result, of_results


def readout(answer: object) -> Readout:
    match answer:
        case Result():
            return of_result(answer)
        case Results():
            return of_results(answer)
        case Comparison():
            return of_comparison(answer)
        case Backtest():
            return of_backtest(answer)
        case Plan():
            return of_plan(answer)
    raise TypeError(f"There is no read-out for {type(answer).__name__}.")
