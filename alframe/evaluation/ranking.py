"""The result of a comparison: the best model, how far behind it can be, and any pair's difference."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from alframe.core import Task
from alframe.data import Pool
from alframe.data.groups import Members, group_members
from alframe.errors import InputError
from alframe.evaluation.analysis import Analysis
from alframe.evaluation.result import Groups, Result, Results
from alframe.inference.joint import greatest_gap, replicate_scores, stretch
from alframe.metrics import Metric
from alframe.metrics.gap import Gap, gap
from alframe.progress import progress
from alframe.randomness import make_generator
from alframe.report import sentences
from alframe.report.display import as_html
from alframe.report.verdict import Verdict, lead_of, negated, standings
from alframe.stats.ranks import shuffled_argsort
from alframe.tensors import on_cpu

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from alframe.evaluation.comparison import Comparison

Pair = tuple[Hashable, Hashable]
MOST_LISTED = 20  # models whose every pair is listed
MOST_LEADERS = 4  # that are set against all others in turn; estimates of pairs need not be transitive
JOINT = "It is widened so that those of all pairs hold together."
VOTES = "The pick also weighs the models' votes on unlabelled rows; the estimates and the bound do not."


class PairGroups(dict[Pair, Groups]):
    """The difference in each group. It lists each model's pair with the best, and works out any other."""

    def __init__(self, measure: Callable[[list[Pair]], dict[Pair, Groups]], pairs: list[Pair]) -> None:
        super().__init__(measure(pairs))
        self._measure = measure

    def __missing__(self, pair: Pair) -> Groups:
        return self._measure([pair])[pair]


@dataclass(eq=False, repr=False)
class Differences(Mapping[Pair, Result]):
    """A ranking of models. `found["a", "b"]` is a's metric minus b's, and all such intervals hold together.

    A pair is worked out when it is read. Of more than 20 models, only the pairs with the best are listed.
    """

    _analysis: Analysis
    _pools: dict[Hashable, Pool]
    _metric: Metric
    _indices: Tensor | None = None  # a test set's, in its whole pool
    _by_row: Callable[[Any], Any] | None = None  # how it reads groups
    _comparison: "Comparison | None" = None
    _measured: dict[Pair, Result] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._places = {name: place for place, name in enumerate(self._pools)}

    @property
    def best(self) -> Hashable | None:
        """The name of the model to pick; None before there is a label to go by."""
        check_direction(self._metric)
        return self._leader if self._known else None

    @property
    def contenders(self) -> list[Hashable]:
        """The models that are not proved worse than the best, from the best down."""
        check_direction(self._metric)
        return [name for name, one in self.ranking.items() if not lead_of(one).high < 0]

    @property
    def regret(self) -> float:
        """How far behind any other model the best can be, in the metric's units; NaN without intervals."""
        check_direction(self._metric)
        return self._regret

    @cached_property
    def ranking(self) -> Results[Hashable]:
        """Each model's metric minus that of the best, from the best down."""
        leader = self._leader
        rows = {name: self[name, leader] for name in self._leads(leader)}
        own = replace(next(iter(rows.values())), value=0.0, low=0.0, high=0.0, provisional=None)
        order = sorted(rows, key=lambda name: -np.nan_to_num(lead_of(rows[name]).value, nan=-math.inf))
        return Results({leader: replace(own, worth=math.nan)} | {name: rows[name] for name in order})

    @property
    def indices(self) -> Tensor:
        """The rows that were labelled."""
        return self._analysis.history.answered().rows if self._indices is None else self._indices

    @cached_property
    def verdict(self) -> Verdict:
        """Which model to pick and what is proved of it, or how many more labels would tell."""
        rows = self._analysis.stands_for or int(self._analysis.task.surrogate.matters.sum())
        picks = len(self._pools) > 2 or bool(self._comparison and self._comparison.chooses)
        return Verdict.of(list(self._pools), self.ranking, rows, self._regret if picks else math.nan)

    def top_up(self, oracle: Any, budget: int) -> "Differences":
        """New results from `budget` labels in all, of which only the new ones are asked for."""
        if self._comparison is None:
            raise InputError("a test set's comparison cannot be topped up: herd a larger set, or use compare")
        return self._comparison.fork().run(oracle, budget)

    def by_group(self, groups: Any) -> dict[Pair, Groups]:
        """For a pair, its difference in each group. "predicted" groups by the first model's class."""
        members = group_members(
            groups if self._by_row is None else self._by_row(groups), self._analysis.task.pool
        )
        return PairGroups(partial(self._in_groups, members), self._pairs_with(self._leader))

    def settles(self, enough: Callable[[Result], bool]) -> bool:
        """Whether each model's difference from the best is `enough`. It ends at the first that is not."""

        def against(name: Hashable) -> bool:
            return all(enough(self[pair]) for pair in self._pairs_with(name))

        return against(self._favourite) and against(self._leader)  # the first is known without any pair

    def decision(self) -> dict[str, Any]:
        """`best`, `contenders` and `regret` as JSON can hold them; empty if no direction is better."""
        if self._metric.greater_is_better is None:
            return {}
        regret = self.regret if math.isfinite(self.regret) else None
        return {"best": self.best, "contenders": self.contenders, "regret": regret}

    @staticmethod
    def title(key: Pair) -> str:
        return f"{key[0]} - {key[1]}"

    def to_dict(self) -> dict[str, dict[str, Any]]:
        return {self.title(pair): one.to_dict() for pair, one in self.items()}

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw each model's difference from the best, and save the figure if there is a `path`."""
        return (self.ranking if len(self._pools) > 2 else self._pair).plot(path)

    def __getitem__(self, pair: Pair) -> Result:
        if pair not in self:
            raise KeyError(pair)
        found = self._alone(pair)
        if len(self._pools) > 2 and found.low < found.high:
            found = _stretched(found, self._stretch, self._task(pair).metric.bounds)
            found = replace(found, assumes=f"{found.assumes} {JOINT}")
        return found

    def __contains__(self, pair: object) -> bool:
        return isinstance(pair, tuple) and len(pair) == len(self._pools.keys() & pair) == 2

    def __iter__(self) -> Iterator[Pair]:
        few = len(self._pools) <= MOST_LISTED
        return combinations(self._pools, 2) if few else iter(self._pairs_with(self._leader))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _repr_html_(self) -> str:
        return as_html("differences", self)

    def __repr__(self) -> str:
        return standings(self.ranking) if len(self._pools) > 2 else repr(self._pair)

    def __str__(self) -> str:
        rivals = list(self.ranking.values())[1:]
        votes = [VOTES] * (self._forecast is not None and self._regret > 0)
        return "\n".join([str(self.verdict), repr(self), *sentences.notes(rivals), *votes])

    @property
    def _pair(self) -> Results[str]:
        return Results({self.title(pair): one for pair, one in self.items()})

    @property
    def _known(self) -> bool:
        return len(self.indices) > 0 or not self._analysis.task.surrogate.matters.any()

    def _pairs_with(self, name: Hashable) -> list[Pair]:
        return [self._in_order(name, other) for other in self._pools if other != name]

    def _in_order(self, one: Hashable, other: Hashable) -> Pair:
        return (one, other) if self._places[one] < self._places[other] else (other, one)

    def _task(self, names: Iterable[Hashable]) -> Task:
        return replace(self._analysis.task, metric=gap(self._metric, [self._pools[name] for name in names]))

    def _in_groups(self, members: Members, pairs: list[Pair]) -> dict[Pair, Groups]:
        """A group's history and its part of each model are taken once, for all the pairs."""
        names, found = list(dict.fromkeys(chain.from_iterable(pairs))), {pair: Groups() for pair in pairs}
        for group, rows in progress(members.items(), "groups", leave=False):
            part = self._analysis.about(self._task(names), rows)
            together = part.task.metric
            assert isinstance(together, Gap)
            models = dict(zip(names, together.models, strict=True))
            for pair in pairs:
                task = replace(part.task, metric=gap(together.metric, [models[name] for name in pair]))
                found[pair][group] = replace(part, task=task).result()
        return found

    def _alone(self, pair: Pair) -> Result:
        """The estimator's own result for a pair."""
        if pair != self._in_order(*pair):
            return negated(self._alone(pair[::-1]))
        if pair not in self._measured:
            task = self._task(pair)
            pairs = math.comb(len(self._pools), 2) if self._shares_risk else 1
            found = self._analysis.measure(replace(task, level=1 - (1 - task.level) / pairs))
            found = replace(found, level=task.level, indices=self.indices)
            if self._comparison is not None and self._comparison.metric is self._metric:
                found = self._comparison.stopped(found)
            self._measured[pair] = found
        return self._measured[pair]

    @cached_property
    def _shares_risk(self) -> bool:
        """Whether the intervals are not those of the replicates, so that only a union bound joins them."""
        analysis, task = self._analysis, self._task(next(combinations(self._pools, 2)))
        return analysis.own or analysis.about(task).serving.anytime

    @cached_property
    @on_cpu
    def _scores(self) -> tuple[Tensor, Tensor]:
        """The (M,) estimates, signed so that greater is better, and their (B, M) errors in the replicates."""
        history, models = self._analysis.history.answered(), list(self._pools.values())
        if not len(history):
            return torch.zeros(len(models)), torch.zeros(1, len(models))
        sample, count = self._analysis.task.sample(history), 1 if self._shares_risk else None
        values, replicates = replicate_scores(Gap(self._metric, models), sample, count)
        return values.nan_to_num(-math.inf), replicates - values

    @cached_property
    def _forecast(self) -> Tensor | None:
        return None if self._comparison is None else self._comparison.forecast(self._metric)

    @cached_property
    @on_cpu
    def _order(self) -> list[Hashable]:
        scores, names = self._scores[0] if self._forecast is None else self._forecast, list(self._pools)
        order = shuffled_argsort(-scores, make_generator(self._analysis.seed or 0))
        return [names[place] for place in order.tolist()]

    @property
    def _favourite(self) -> Hashable:
        return self._order[0]

    @cached_property
    def _leader(self) -> Hashable:
        """The favourite, unless a pair's estimate beats it; or where votes made it so, a pair's interval."""
        leader = self._favourite
        for _ in range(MOST_LEADERS - 1):
            leads = {name: lead_of(self[name, leader]) for name in self._leads(leader)}
            ahead = [
                name for name, one in leads.items() if (one.value if self._forecast is None else one.low) > 0
            ]
            if not ahead:
                break
            leader = max(ahead, key=lambda name: leads[name].value)
        return leader

    def _leads(self, leader: Hashable) -> dict[Hashable, Result]:
        """How far each other model is ahead of the `leader`, by intervals that hold one at a time."""
        others = progress([name for name in self._order if name != leader], "ranking", leave=False)
        return {name: lead_of(self._alone((name, leader))) for name in others}

    def _stretch_for(self, name: Hashable, others: list[Hashable], risk: float) -> float:
        if self._shares_risk:
            return 1.0
        errors = self._scores[1]
        gaps = errors[:, [self._places[other] for other in others]] - errors[:, [self._places[name]]]
        return stretch(gaps, self._analysis.task.level, risk)

    @cached_property
    def _stretch(self) -> float:
        """Each model gets an equal share of the risk, for its greatest gap to any other.

        Those of the favourite and of a middling model stand for all, which keeps the work linear.
        """
        risk, names = (1 - self._analysis.task.level) / len(self._order), self._order
        return max(self._stretch_for(name, names, risk) for name in (names[0], names[len(names) // 2]))

    @cached_property
    def _regret(self) -> float:
        """Hsu's (1984) bound: it fails only if the truly best model is underrated against some other.

        Models that are clearly behind could not have been picked, so they cost nothing (Hansen 2005). A pick
        by votes does not chase the luckiest estimate, so there the greatest gap to a rival is bound enough.
        """
        leads = self._leads(self._leader)
        values, highs = torch.from_numpy(np.array([(one.value, one.high) for one in leads.values()]).T)
        if (
            self._forecast is not None
            and not self._shares_risk
            and len(leads) > 1
            and (highs - values).isfinite().all()
        ):
            errors, level = self._scores[1], self._analysis.task.level
            gaps = errors[:, [self._places[name] for name in leads]] - errors[:, [self._places[self._leader]]]
            return max(greatest_gap(gaps, level, 1 - level, values, highs - values), float(highs.max()), 0.0)
        close = [name for name, one in leads.items() if one.high > 0]
        factor = self._stretch_for(self._leader, close, 1 - self._analysis.task.level)
        factor = min(factor, self._stretch) if len(self._pools) > 2 else 1.0
        bounds = Gap(self._metric, ()).bounds
        return float(np.max([0, *(_stretched(one, factor, bounds).high for one in leads.values())]))


def rivalry(metric: Metric, models: list[Pool]) -> Gap:
    """The metric of a comparison's task."""
    if not metric.scores_model:
        raise InputError(
            f"{metric.name} is of the labels alone, so it cannot tell models apart: evaluate each "
            "with labels of its own outputs"
        )
    return gap(metric, models)


def check_direction(metric: Metric) -> None:
    if metric.greater_is_better is None:
        raise InputError(
            f"it is not known whether more or less {metric.name} is better: pass a Metric whose "
            "greater_is_better is set"
        )


def _stretched(found: Result, factor: float, bounds: tuple[float, float]) -> Result:
    def ends(*given: float) -> tuple[float, float]:
        low, high = np.clip([found.value + factor * (end - found.value) for end in given], *bounds).tolist()
        return low, high

    if factor == 1 or math.isnan(found.value):
        return found
    low, high = ends(found.low, found.high)
    provisional = found.provisional and ends(*found.provisional)
    return replace(found, low=low, high=high, provisional=provisional, interval_worth=math.nan)
