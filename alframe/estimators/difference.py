"""The prediction-powered baseline."""

from alframe.core import Task
from alframe.data import Sample
from alframe.estimators.horvitz_thompson import HorvitzThompson
from alframe.inference import Control


class Difference(HorvitzThompson):
    """The pool's mean predicted loss, corrected by how far the labelled rows fall from their predictions.

    This is the difference estimator of survey sampling, known in machine learning as prediction-powered
    inference (Angelopoulos et al. 2023). It gains most after random draws.
    """

    def check(self, task: Task) -> None:
        task.loss.check(task.pool)

    def control(self, task: Task, sample: Sample) -> Control:
        return Control(task.surrogate.mean[sample.rows], float(task.surrogate.mean.mean()))
