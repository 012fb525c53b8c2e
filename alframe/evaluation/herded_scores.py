"""Results from models' outputs on a test set's own rows, with none for the rest of the pool."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from alframe.core import Estimate, History, Pool, RiskEstimator, Task
from alframe.data.alignment import RowKeys
from alframe.data.groups import Members, group_members
from alframe.data.moving import moved
from alframe.errors import InputError
from alframe.evaluation.result import Result
from alframe.evaluation.sample_result import SampleResult
from alframe.inference import interval
from alframe.inference.estimate import UNKNOWN_PROBABILITIES
from alframe.metrics import Metric, MetricLike
from alframe.tensors import as_array

# Half-samples measure the bias of small cells for so many classes, or for more with so many rows to each.
MOST_CLASSES, ROWS_A_CLASS = 20, 10


class OwnRows(RiskEstimator):
    """The one interval from the weights alone, where the task's pool is only the sample."""

    def check(self, task: Task) -> None:
        task.metric.check(task.pool)

    def estimate(self, task: Task, history: History) -> Estimate:
        metric, pool, sample = task.metric, task.pool, history.sample()
        if not sample.random:
            return Estimate(
                float(metric.value(pool, sample.rows, sample.labels, sample.weights)),
                assumes=UNKNOWN_PROBABILITIES,
            )
        if task.by_class and sample.free.any() and not metric.linear and metric.positive(pool) is None:
            classes = len(pool.classes or pool.predictions.unique())
            if classes > max(MOST_CLASSES, len(sample) // ROWS_A_CLASS):
                raise InputError(
                    f"{len(sample):,} rows alone are too few for {metric.name} of {classes:,} classes: "
                    "score the outputs on every row, as in test.score(Pool.from_model(model, data), metric)"
                )
        return interval(metric, pool, sample, task.level)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SetResult(SampleResult):
    """The result of `HerdedSet.score`. Groups may be given for the set's own rows, or for the pool's."""

    def _task_for(self, metric: MetricLike, level: float) -> Task:
        if isinstance(metric, Metric) and metric is not self._task.metric:
            metric = moved(metric, self.indices, self._analysis.stands_for or 0)
        return super()._task_for(metric, level)

    def _by_row(self, groups: Any) -> Any:
        if isinstance(groups, str):  # the model may predict other classes elsewhere
            pool = self._task.pool
            return Members(dict.fromkeys(pool.classes or (), self.indices[:0]) | group_members(groups, pool))
        return own_groups(groups, self.indices, self._analysis.stands_for or 0)

    def _numbered(self, result: Result) -> Result:
        return replace(result, indices=self.indices[result.indices])


def own_groups(groups: Any, indices: Tensor, size: int) -> Any:
    """The groups of a set's rows, from theirs or from those of all `size` rows, of which it may lack some."""
    if isinstance(groups, str):
        return groups
    if len(groups) != size:
        return as_array(RowKeys(size).align(groups, "the groups", indices)[0])
    members = group_members(groups, Pool(ids=range(size)))
    return Members({name: torch.isin(indices, rows).nonzero()[:, 0] for name, rows in members.items()})
