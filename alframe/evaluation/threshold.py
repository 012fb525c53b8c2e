"""The most generous threshold at which a requirement is proved."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from alframe.core import Pool, QueryStrategy, RiskEstimator, Stopping, Task
from alframe.errors import InputError
from alframe.evaluation.defaults import estimator_for
from alframe.evaluation.gate import level_at_look
from alframe.evaluation.requirements import Requirement
from alframe.evaluation.result import Result, Results
from alframe.evaluation.survey import Survey
from alframe.inference.estimate import EXACT
from alframe.inference.interval import ROUNDING
from alframe.metrics import get_metric
from alframe.metrics.acceptance import Hits, RecallAt, grid
from alframe.report import sentences
from alframe.report.display import as_html
from alframe.report.verdict import Verdict, threshold_verdict
from alframe.strategies import Crossing
from alframe.tensors import on_cpu

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STEP = 0.04  # between the cuts that are tested, in the log-odds of their share of the pool
RETREAT = 0.6  # of the first start, where the second is
FAULTS = 7  # that the target allows among the labels, from which on a test can survive two


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Threshold(Result):
    """A threshold, with the required metric there; its value is NaN if no row is accepted.

    Attributes:
        threshold: accept a row whose score is at least this; inf if no threshold is proved.
        accepted: the share of the pool's rows that it accepts.
        other: there, the recall or precision that was not required; for accuracy, that of the other rows.
        tested: the required metric at each threshold that was tested, in turn.
    """

    threshold: float
    requirement: Requirement
    accepted: float
    other: Result | None
    tested: Results[float]
    _loop: "Thresholding"

    @property
    def verdict(self) -> Verdict:
        """The decision in words."""
        return threshold_verdict(self)

    def top_up(self, oracle: Any, budget: int) -> "Threshold":
        """A new threshold from `budget` labels in all. Its tests allow for the earlier looks."""
        return self._loop.fork().run(oracle, budget)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "threshold": self.threshold if self.accepted else None,
            "requirement": str(self.requirement),
            "accepted": self.accepted,
            "other": self.other and self.other.to_dict(),
            "verdict": str(self.verdict),
        }

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw the interval at each threshold tested against the requirement, and save it to any `path`."""
        lines = {f"threshold {cut:.6g}": one for cut, one in self.tested.items() if cut != self.threshold}
        chosen = self.tested.get(self.threshold, self)
        lines[f"chosen: {self.threshold:.6g}" if self.accepted else "chosen: none"] = chosen
        return Results(
            {name: replace(one, threshold=self.requirement.bound) for name, one in lines.items()}
        ).plot(path)

    def _repr_html_(self) -> str:
        return as_html("threshold", self)

    def __repr__(self) -> str:
        return f"{self.verdict.claim}."

    def __str__(self) -> str:
        return "\n".join([str(self.verdict), *sentences.notes([self])])


class Thresholding(Survey):
    """`choose_threshold` in steps: `advance` for rows, `tell` their labels, and read the `result`."""

    @on_cpu
    def __init__(
        self,
        pool: Pool,
        requirement: str,
        *,
        level: float = 0.95,
        seed: int | None = None,
        strategy: QueryStrategy | str | None = None,
        estimator: RiskEstimator | str | None = None,
        population: bool = False,
    ) -> None:
        self.requirement = Requirement.parse(requirement)
        self.hits = hits_for(self.requirement)
        task = Task(pool, self.hits, level, population)
        self.hits.check(task.pool)
        super().__init__(task, strategy or "crossing", estimator, seed, Stopping())
        if estimator is None:  # it must also serve a recall, which is a ratio
            self.estimator = estimator_for(self.strategy.draw, RecallAt(self.hits, 0))
            self._analysis = replace(self._analysis, estimator=self.estimator)

    def wanted(self, budget: int, batch_size: int | None = None) -> int:
        return super().wanted(budget, budget if isinstance(self.strategy, Crossing) else batch_size)

    @on_cpu
    def result(self) -> Threshold:
        """The most generous threshold that the labels so far prove."""
        hits, pool, history = self.hits, self.task.pool, self.observed
        looks = len(history.queries) - 1 if isinstance(self.strategy, Crossing) else max(self.looks, 1)
        task = replace(self.task, level=level_at_look(self.task.level, max(looks, 1)))
        analysis = replace(self._analysis, task=task, history=history)
        (order, cuts), scores = hits.cuts(pool), hits.scores(pool)
        cuts = torch.cat([cuts.new_zeros(1), cuts[:-1] if hits.recalls else cuts])
        sure = self.least(order, self._known_hits())

        def threshold_at(cut: int) -> float:
            return float(scores[order[cut - (not hits.recalls)]]) if cut or hits.recalls else math.inf

        def measure(cut: int, recall: bool) -> Result:
            if recall:
                found = analysis.measure(replace(task, metric=RecallAt(hits, threshold_at(cut))))
            else:
                found = analysis.measure(task, (scores >= threshold_at(cut)).nonzero()[:, 0])
            floor = float(sure[cut]) if recall == hits.recalls else float(recall and cut == len(pool))
            assumes = EXACT if floor == found.high else found.assumes
            past = recall == hits.recalls and cut > history.state.get("reach", cut)
            low = floor if past else max(found.low, floor)
            return replace(found, low=low, value=max(found.value, floor), assumes=assumes)

        least = hits.target + ROUNDING * (self.requirement.sign == ">")
        best, tested = int(cuts.where(sure[cuts] >= least, 0).max()), Results[float]()
        for sequence in self._sequences(order, cuts[1:]) if looks and len(cuts) > 1 else ():
            for cut in (cut for cut in sequence if cut > best):
                tested[threshold_at(cut)] = found = measure(cut, hits.recalls)
                if not self.requirement.holds(found.low):
                    break
                best = cut
                if cut == history.state.get("reach") and not hits.recalls:  # what is to spare pays for more
                    sure[cut:] += (found.low - sure[cut]) * cut / torch.arange(cut, len(sure))
                    best = max(cut, int(cuts.where(sure[cuts] >= least, 0).max()))
        accepted = scores >= (threshold := threshold_at(best))
        whole, other = analysis.measure(task), None
        found = replace(whole, value=math.nan, low=math.nan, high=math.nan)
        if accepted.any():
            found = measure(best, hits.recalls)
            if hits.positive(pool) is not None:
                other = measure(best, not hits.recalls)
            elif not accepted.all():
                other = analysis.measure(task, (~accepted).nonzero()[:, 0])
        kept = {name: getattr(whole, name) for name in ("indices", "answers", "weights", "pending", "rows")}
        found = replace(found, **kept, threshold=threshold, level=self.task.level, worth=math.nan)
        return Threshold(
            **vars(found),
            requirement=self.requirement,
            accepted=float(accepted.double().mean()),
            other=other,
            tested=tested,
            _loop=self.fork(),
        )

    def _sequences(self, order: Tensor, cuts: Tensor) -> list[list[int]]:
        """The cuts to test, from strict to generous, chosen without a look at the labels that test them.

        A sequence ends at its first failure, so its tests share one risk (Angelopoulos et al. 2021). That of
        an interval's lower end is half of what the level allows, which leaves a second, stricter start.
        """
        cuts, state = grid(cuts, STEP), self.history.state
        if "start" in state:  # past its reach, the pilot's rows are too few to show a cliff
            start, reach = (min(int(state[end]), int(cuts[-1])) for end in ("start", "reach"))
            cuts = torch.cat([cuts[cuts < reach], cuts.new_tensor([reach])])
        else:
            labels = (~self.history.unasked())[order].cumsum(0)[cuts - 1]
            start = int(cuts[labels >= min(FAULTS / (1 - self.hits.target), int(labels[-1]) / 2)][0])
        return [
            [start, *cuts[cuts > start].tolist()],
            cuts[(cuts >= RETREAT * start) & (cuts < start)].tolist(),
        ]

    def _known_hits(self) -> Tensor:
        """(N,) NaN where there is no label; and throughout for a population, of which no count is sure."""
        history = self.observed.answered()
        hits = torch.full((len(self.task.pool),), math.nan, dtype=torch.float64)
        if len(history) and not self.task.population:
            hits[history.rows] = self.task.losses(history)
        return hits

    def least(self, order: Tensor, hits: Tensor) -> Tensor:
        """(N + 1,) the least that the metric can be at each cut, whatever the `hits` that are NaN are."""
        hits = torch.cat([hits.new_zeros(1), hits[order]])
        found = hits.nan_to_num(0).cumsum(0)
        if not self.hits.recalls:
            return (found / torch.arange(len(found))).nan_to_num(0)
        kept, missed = found[-1] - found, hits.nan_to_num(1).cumsum(0)
        return torch.where(missed > 0, kept / (kept + missed), 1)


def hits_for(requirement: Requirement) -> Hits:
    kind = requirement.metric.partition(":")[0]
    plain = not requirement.change and requirement.column is None and requirement.sign.startswith(">")
    if kind not in ("precision", "recall", "accuracy") or not plain or not 0 < requirement.bound < 1:
        raise InputError(
            f"no threshold can be chosen for {requirement}: require a share below 1, as in "
            "'precision>=0.95', 'recall:CLASS>=90%' or 'accuracy>=0.99'"
        )
    return Hits(get_metric(requirement.metric), requirement.bound)


def choose_threshold(
    pool: Pool,
    oracle: Any,
    budget: int,
    requirement: str,
    level: float = 0.95,
    seed: int | None = None,
    *,
    strategy: QueryStrategy | str | None = None,
    estimator: RiskEstimator | str | None = None,
    batch_size: int | None = None,
    population: bool = False,
) -> Threshold:
    """The most generous threshold at which `budget` labels prove a requirement.

    `requirement` is such as "precision>=0.95" or "recall:CLASS>=0.9", where the score is the class's
    probability; or "accuracy>=0.99", where it is the confidence. The other arguments are those of `evaluate`.

    >>> pool = Pool(probs=[0.9, 0.8, 0.6, 0.2])
    >>> choose_threshold(pool, lambda rows: rows < 2, 4, "precision>=0.9").threshold
    0.8
    """
    steps = Thresholding(
        pool,
        requirement,
        level=level,
        seed=seed,
        strategy=strategy,
        estimator=estimator,
        population=population,
    )
    return steps.run(oracle, budget, batch_size)
