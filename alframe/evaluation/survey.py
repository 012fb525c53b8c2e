"""What an evaluation, a comparison and a threshold's search share: a loop that buys costly labels."""

import math
from dataclasses import replace

from alframe.core import Loop, QueryStrategy, RiskEstimator, Stopping, Task
from alframe.evaluation.analysis import Analysis
from alframe.evaluation.defaults import fit_together
from alframe.evaluation.result import Result


class Survey(Loop):
    """A loop whose parts may be named or left to the defaults, and whose labels can be read at any time.

    Args:
        seed: by default one from the contents of the models' pools.
        assumes: what every result is to add.
    """

    paced = True

    def __init__(
        self,
        task: Task,
        strategy: QueryStrategy | str | None,
        estimator: RiskEstimator | str | None,
        seed: int | None,
        stopping: Stopping,
        assumes: tuple[str, ...] = (),
    ) -> None:
        pools = task.metric.models or [task.pool]
        self.seed = sum(pool.fingerprint for pool in pools) % 2**32 if seed is None else seed
        super().__init__(
            task, *fit_together(strategy, estimator, task, stopping), self.seed, stopping=stopping
        )
        self._budget, own = math.inf, isinstance(estimator, RiskEstimator)
        self._analysis = Analysis(
            task, self.history, self.estimator, own, stops=bool(stopping), seed=self.seed, assumes=assumes
        )

    def wanted(self, budget: int, batch_size: int | None = None) -> int:
        self._budget = budget
        return super().wanted(budget, batch_size)

    @property
    def analysis(self) -> Analysis:
        """The labels so far, with all that is needed to read them."""
        return replace(self._analysis, history=self.observed, looks=max(self.looks, 1))

    def stopped(self, found: Result) -> Result:
        """A result of the metric that the stopping rule watches, with why the labelling stopped."""
        if not (self.stopping and found.labels):
            return found
        spent = "budget" if found.labels - self.known >= self._budget else None
        reason = self.stopping.reason(found.low, found.high) or spent
        return replace(found, stopped=reason, threshold=self.stopping.threshold)
