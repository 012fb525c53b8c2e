"""A result that keeps its labels, to answer more questions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from alframe.core import Task
from alframe.errors import InputError
from alframe.evaluation.analysis import Analysis
from alframe.evaluation.gate import Gate, judge
from alframe.evaluation.result import Groups, Result
from alframe.metrics import MetricLike


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SampleResult(Result):
    """A result whose labels can be asked about other metrics, groups and requirements."""

    _analysis: Analysis
    _task: Task

    def for_metric(self, metric: MetricLike, level: float | None = None) -> Self:
        """What the same labels say of another metric, or at another level."""
        task = self._task_for(metric, self.level if level is None else level)
        return replace(self, **vars(self._measured(task)), _task=task)

    def by_group(self, groups: Any, metric: MetricLike | None = None) -> Groups:
        """What the same labels say of each group. `groups` has one name a row, or is "predicted"."""
        task = self._task if metric is None else self._task_for(metric, self.level)
        found = self._analysis.by_group(task, self._by_row(groups))
        return Groups({name: self._numbered(one) for name, one in found.items()})

    def require(
        self,
        *requirements: str,
        groups: Mapping[str, Any] | None = None,
        bounds: tuple[float, float] | None = None,
    ) -> Gate:
        """Raise an `AssertionError` unless the intervals prove every requirement.

        Args:
            requirements: such as "accuracy>=0.9", "error[language=de]<10%" or "change(accuracy)>=-0.01".
            groups: each row's group, for each name that they use besides "predicted".
            bounds: the least and the greatest that a label can be, where labels are numbers or counts.

        Returns:
            The ruling on each. The error has the same as its `gate`.
        """

        def column(name: str) -> Any:
            if name not in {"predicted", *(groups or ())}:
                raise InputError(f"a requirement needs each row's {name}: pass groups={{{name!r}: ...}}")
            return self._by_row((groups or {}).get(name, name))

        return judge(self._analysis, self._task, requirements, column, bounds).enforce()

    def _task_for(self, metric: MetricLike, level: float) -> Task:
        return self._analysis.task_for(metric, level)

    def _measured(self, task: Task) -> Result:
        return self._numbered(self._analysis.measure(task))

    def _by_row(self, groups: Any) -> Any:
        """`groups` for the rows of the task's pool."""
        return groups

    def _numbered(self, result: Result) -> Result:
        """A result of the task's pool, with its rows numbered as the user knows them."""
        return result
