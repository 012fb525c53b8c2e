"""A user's own file of predictions and true labels."""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch

from alframe.core import Draw, History, Query
from alframe.errors import InputError, check_whole
from alframe.experiments.problems.base import Instance
from alframe.experiments.problems.evaluation import EvaluationProblem
from alframe.metrics import get_metric
from alframe.metrics.answers import OfAnswers
from alframe.tables import Columns, Predictions, read_predictions
from alframe.tables.align import aligned
from alframe.tables.labelled import read_answered, read_labelled


class PredictionsFile(EvaluationProblem):
    """By default, every replicate has the whole file as its pool.

    Args:
        helper: a file of another model's probabilities for the same rows and classes.
        metric: by default, "error" for classes, "f1_micro" for sets of them and "mae" for quantities.
        multilabel: whether a row may have any number of classes.
        counts: for "ratio" or "entity_f1", the columns of true counts, in order.
        known: how many random rows are labelled beforehand, outside the budget.
        sample: take the file as a population, and draw so many of its rows afresh for each replicate's pool.
    """

    def __init__(
        self,
        path: str,
        helper: str | None,
        metric: str | None,
        device: str,
        multilabel: bool = False,
        counts: Sequence[str] = (),
        known: int = 0,
        sample: int | None = None,
    ) -> None:
        found = None if metric is None else get_metric(metric)
        if isinstance(found, OfAnswers):
            model, labels = read_answered(str(path), counts)
            if labels.shape[1:] != (space := found.space(model.pool)).shape:
                raise InputError(f"a label is {space}: name a column for each, as in problem.counts=[a,b]")
        elif counts:
            raise InputError("problem.counts is for metric=ratio or metric=entity_f1")
        else:
            model, labels = read_labelled(str(path), None if found is None else found.regression, multilabel)
        super().__init__(len(model.ids), metric or model.usual_metric, device)
        pool = (model if helper is None else _helped(model, str(path), str(helper))).pool
        self.whole = self.labelled(pool, labels)
        self.known, self.sample = check_whole(known, "problem.known", 0), sample
        self.size = self.size if sample is None else check_whole(sample, "problem.sample")
        self.varies = bool(known or sample)
        if known >= self.size:
            raise InputError(f"problem.known must be fewer than the pool's {self.size} rows")

    def instance(self, domain: type, generator: torch.Generator) -> Instance:
        found = self.whole
        if self.sample:
            rows = torch.randint(len(found.task.pool), (self.sample,), generator=generator)
            task = replace(found.task.within(rows), population=True)
            found = replace(found, task=task, for_oracle={"labels": found.for_oracle["labels"][rows.numpy()]})
        if self.known:
            rows = torch.randperm(self.size, generator=generator)[: self.known]
            found = replace(found, known=History.asking([Query(rows, draw=Draw.UNIFORM)], self.size))
        return found

    def references(self, instance: Instance, labels: int) -> dict[str, float]:
        rows = math.inf if self.sample else self.size
        return {"random_mse": instance.variance * (1 / (self.known + labels) - 1 / rows)}


def _helped(model: Predictions, source: str, path: str) -> Predictions:
    """Rows are matched by id, or by place if a file has no ids, and classes by name."""
    helper = read_predictions(path, None, Columns(multilabel=model.multilabel))
    if len(helper.ids) == len(model.ids) and any(
        one.roles and one.roles.id is None for one in (model, helper)
    ):
        helper = replace(helper, ids=model.ids)
    helper = aligned({source: model, path: helper})[path]
    if helper.pool.probs is None or len(helper.classes or ()) != len(model.classes or ()):
        raise InputError(f"{path} must hold probabilities for the rows and classes of {model.pool}")
    return replace(model, outputs={**model.outputs, "helper_probs": helper.pool.probs.numpy()})
