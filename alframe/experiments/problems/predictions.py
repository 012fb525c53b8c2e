"""A user's own file of predictions and true labels."""

import torch

from alframe.core import Pool
from alframe.errors import InputError
from alframe.experiments.problems.base import Instance
from alframe.experiments.problems.evaluation import EvaluationProblem
from alframe.metrics import get_metric
from alframe.tables import read_labelled_pool, read_predictions


class PredictionsFile(EvaluationProblem):
    """Every replicate has the whole file as its pool.

    Args:
        helper: a file of another model's probabilities for the same rows and classes.
        metric: by default, "error" for classes and "mae" for quantities.
    """

    def __init__(self, path: str, helper: str | None, metric: str | None, device: str) -> None:
        regression = None if metric is None else get_metric(metric).regression
        pool, labels = read_labelled_pool(str(path), regression)
        super().__init__(len(pool), metric or ("error" if pool.classifies else "mae"), device)
        if helper is not None:
            pool.helper_probs = _helper_probs(str(helper), pool)
        self._instance = self.labelled(pool, labels)

    def instance(self, domain: type, generator: torch.Generator) -> Instance:
        return self._instance


def _helper_probs(path: str, pool: Pool) -> torch.Tensor:
    helper = read_predictions(path).pool
    if helper.probs is None or (len(helper), helper.classes) != (len(pool), pool.classes):
        raise InputError(f"{path} must hold probabilities for the rows and classes of {pool}, in that order")
    return helper.probs
