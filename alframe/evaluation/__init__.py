"""Defaults wired onto the loop: evaluate a model, compare several, or forecast a budget."""

from alframe.evaluation.comparison import Comparison, choose, compare
from alframe.evaluation.defaults import default_estimator
from alframe.evaluation.forecasting import Forecast, forecast
from alframe.evaluation.herded_set import HerdedSet
from alframe.evaluation.herding import herd
from alframe.evaluation.one_model import Evaluation, ModelResult, evaluate
from alframe.evaluation.ranking import Differences
from alframe.evaluation.result import Groups, Result
from alframe.evaluation.threshold import Threshold, Thresholding, choose_threshold

__all__ = [
    "Comparison",
    "Differences",
    "Evaluation",
    "Forecast",
    "Groups",
    "HerdedSet",
    "ModelResult",
    "Result",
    "Threshold",
    "Thresholding",
    "choose",
    "choose_threshold",
    "compare",
    "default_estimator",
    "evaluate",
    "forecast",
    "herd",
]
