"""The prediction-powered baseline."""

from torch import Tensor

from alframe.core import Task
from alframe.estimators.horvitz_thompson import HorvitzThompson
from alframe.surrogates import Surrogate


class Difference(HorvitzThompson):
    """The pool's mean predicted loss, corrected by how far the labelled rows fall from their predictions.

    This is the difference estimator of survey sampling, known in machine learning as prediction-powered
    inference (Angelopoulos et al. 2023). It gains most after random draws.
    """

    def check(self, task: Task) -> None:
        task.loss.check(task.pool)

    def control(self, surrogate: Surrogate) -> Tensor:
        return surrogate.mean
