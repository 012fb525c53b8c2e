"""Pick the few labels worth buying, and say what they prove."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from alframe.core import (
        Draw,
        Estimate,
        History,
        Loop,
        Oracle,
        Pool,
        Query,
        QueryStrategy,
        RiskEstimator,
        Task,
    )
    from alframe.errors import InputError, OracleError
    from alframe.evaluation import (
        Evaluation,
        HerdedSet,
        Result,
        choose,
        choose_threshold,
        compare,
        evaluate,
        forecast,
        herd,
    )
    from alframe.experiments.problems import Problem
    from alframe.kernels import mmd
    from alframe.labelling import Study
    from alframe.learners import Learner
    from alframe.metrics import Metric

__version__ = "0.3.0"

__all__ = [
    "Draw",
    "Estimate",
    "Evaluation",
    "HerdedSet",
    "History",
    "InputError",
    "Learner",
    "Loop",
    "Metric",
    "Oracle",
    "OracleError",
    "Pool",
    "Problem",
    "Query",
    "QueryStrategy",
    "Result",
    "RiskEstimator",
    "Study",
    "Task",
    "choose",
    "choose_threshold",
    "compare",
    "evaluate",
    "forecast",
    "herd",
    "mmd",
]


def __getattr__(name: str) -> Any:
    # Exports load on first use, so that `alframe --help` does not wait for torch.
    if name in __all__:
        for layer in (
            "core",
            "evaluation",
            "errors",
            "kernels",
            "metrics",
            "learners",
            "labelling",
            "experiments.problems",
        ):
            module = import_module(f"alframe.{layer}")
            if hasattr(module, name):
                globals()[name] = getattr(module, name)
                return globals()[name]
    raise AttributeError(f"module 'alframe' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
