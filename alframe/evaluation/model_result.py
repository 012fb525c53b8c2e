"""The result of evaluating one model, and what else its labels can be asked."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from alframe.core import Pool, Task
from alframe.errors import InputError
from alframe.evaluation.diagnostics import Diagnostics
from alframe.evaluation.evidence import Evidence
from alframe.evaluation.gate import Gate, judge
from alframe.evaluation.result import Groups, Result
from alframe.metrics import MetricLike

if TYPE_CHECKING:
    from alframe.evaluation.one_model import Evaluation


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelResult(Result, Diagnostics):
    """The result of an evaluation. It keeps its labels, to answer more questions or to go on."""

    _evaluation: "Evaluation"
    _task: Task

    def top_up(self, oracle: Any, budget: int) -> "ModelResult":
        """A new result from `budget` labels in all, of which only the new ones are asked for."""
        found = self._evaluation.fork().run(oracle, budget)
        return found if found._task is self._task else found.for_metric(self._task.metric, self.level)

    def for_model(self, pool: Pool) -> "ModelResult":
        """What the same labels say of another model. `top_up` then buys labels where that one needs them.

        Rows are matched by their ids if both pools have some, and otherwise by place. A model that was
        trained, tuned or chosen on these labels voids the interval.
        """
        other = self._evaluation.for_model(pool)
        return other.result(self._task.metric, self.level)

    @cached_property
    def change(self) -> Result | None:
        """After `for_model`, this model's metric minus the earlier one's, on the rows that both have."""
        steps = self._evaluation
        return None if steps.reuse.earlier is None else steps.measure(self._task, change=True)

    def require(self, *requirements: str, groups: Mapping[str, Any] | None = None) -> Gate:
        """Raise an `AssertionError` unless the intervals prove every requirement.

        Args:
            requirements: such as "accuracy>=0.9", "error[language=de]<10%" or "change(accuracy)>=-0.01".
            groups: each row's group, for each name that they use besides "predicted".

        Returns:
            The ruling on each. The error has the same as its `gate`.
        """

        def column(name: str) -> Any:
            if name not in {"predicted", *(groups or ())}:
                raise InputError(f"a requirement needs each row's {name}: pass groups={{{name!r}: ...}}")
            return (groups or {}).get(name, name)

        return judge(self._evaluation, self._task, requirements, column).enforce()

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | ({} if self.change is None else {"change": self.change.to_dict()})

    def __str__(self) -> str:
        change = "" if self.change is None else f"\nChange from the earlier model: {self.change!r}"
        return super().__str__() + change

    def for_metric(self, metric: MetricLike, level: float | None = None) -> "ModelResult":
        """What the same labels say of another metric, or at another level."""
        return self._evaluation.result(metric, self.level if level is None else level)

    def by_group(self, groups: Any, metric: MetricLike | None = None) -> Groups:
        """What the same labels say of each group. `groups` has one name a row, or is "predicted"."""
        return self._evaluation.by_group(groups, self._task.metric if metric is None else metric, self.level)

    def _evidence(self) -> Evidence:
        return Evidence.of(self._evaluation, self._task)
