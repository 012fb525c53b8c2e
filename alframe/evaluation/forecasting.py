"""How wide the interval will be, before any label is bought: by evaluating against imagined labels."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any

import scipy  # loads scipy.optimize, which is slow to import, on first use
import torch
from torch import Tensor

from alframe.core import Loop, Oracle, Pool, Stopping, Task
from alframe.data import Kind
from alframe.errors import InputError, check_whole
from alframe.evaluation.defaults import fit_together, usual_metric
from alframe.metrics import MetricLike, get_metric
from alframe.metrics.answers import Mean, OfAnswers
from alframe.oracles import StoredLabels
from alframe.progress import progress
from alframe.randomness import derive_seed, make_generator, uniform
from alframe.report.display import as_html
from alframe.report.plots import plot_widths
from alframe.report.sentences import POINTS
from alframe.stats.intervals import t_score
from alframe.surrogates.mistakes import mistakes_of
from alframe.surrogates.proxies import simulated_answers
from alframe.tensors import on_cpu
from alframe.wording import percent, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BUDGETS = (30, 50, 100, 200, 500, 1000, 2000)
PRECISION = 0.15  # how far, as a share, the 95% t interval of a mean width may reach
LEAST_RUNS, MOST_RUNS = 3, 24
MOST_ROWS = 100_000  # a larger pool is stood in for by a sample, since its size no longer matters
CORRELATION = 0.6  # of the answers with the best proxy: a fair judge, with which a label is worth 1.6
MOST_SHIFT = 40.0  # by which the imagined errors' log-odds or log-scale may move to meet `expected`


@dataclass(frozen=True, repr=False)
class Forecast:
    """The mean width, `high - low`, to expect at each budget if the metric is about `expected`."""

    metric: str
    level: float
    expected: float
    budgets: tuple[int, ...]
    widths: tuple[float, ...]
    correlation: float | None = None
    extreme: bool = False
    is_share: bool = False

    def to_dict(self) -> dict[str, Any]:
        widths = [width if math.isfinite(width) else None for width in self.widths]
        return asdict(self) | {"budgets": list(self.budgets), "widths": widths}

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw width against budget, and save the figure if there is a `path`."""
        return plot_widths(self.budgets, self._shown, self.is_share, self._title(), path)

    def _repr_html_(self) -> str:
        return as_html("forecast", self)

    def __repr__(self) -> str:
        widths = (plain(one, 3) + POINTS * self.is_share for one in self._shown)
        lines = (f"{budget:8,}  {width}" for budget, width in zip(self.budgets, widths, strict=True))
        return "\n".join([self._title(), "  labels  width", *lines])

    @property
    def _shown(self) -> list[float]:
        return [100 * width if self.is_share else width for width in self.widths]

    def _title(self) -> str:
        given = f"{self.metric} is about {(percent if self.is_share else plain)(self.expected, 3)}"
        if self.correlation is not None:
            given += f", and the answers vary as a proxy does, with a correlation of {self.correlation:.2g}"
        if self.extreme:
            given += ", and at worst: rows count equally, and each scores all or nothing"
        return f"Forecast of the {100 * self.level:.4g}% interval, if {given}"


@on_cpu
def forecast(
    pool: Pool,
    budgets: Iterable[int] | None = None,
    *,
    metric: MetricLike | None = None,
    level: float = 0.95,
    expected: float | None = None,
    seed: int = 0,
    bounds: tuple[float, float] | None = None,
    correlation: float | None = None,
) -> Forecast:
    """Forecast the width of `evaluate`'s default interval at each budget, without any label.

    Args:
        expected: roughly what the metric will be, say from validation data. Without it the model's own
            confidence is the guide, and a model that is confidently wrong gets too narrow a forecast.
        correlation: for metric "mean", that of the answers with the best proxy. By default, 0.6.
    """
    task = Task(pool, get_metric(usual_metric(pool) if metric is None else metric, bounds, pool), level)
    task.metric.check(pool)
    steps = _checked_budgets(budgets, len(pool))
    generator = make_generator(seed)
    if len(pool) > (rows := max(MOST_ROWS, 20 * steps[-1])):
        pool = pool.subset(torch.randperm(len(pool), generator=generator)[:rows])
    if pool.proxies is not None and isinstance(task.metric, Mean):
        correlation = CORRELATION if correlation is None else correlation
        labels_at = simulated_answers(pool, task.metric.bounds, correlation, generator)
    elif correlation is not None:
        raise InputError("correlation is for metric 'mean', on a pool with proxies")
    elif pool.classifies and not task.metric.regression:
        labels_at = _simulated_classes(pool, generator)
    elif isinstance(task.metric, OfAnswers):
        labels_at = _simulated_extremes(pool, task.metric, generator)
    elif task.space.shape or not pool.predicts or isinstance(task.space, Kind):
        raise InputError(f"the pool says nothing of how the answers for {task.metric.name} will vary")
    elif expected is None and pool.uncertainty is None:
        raise InputError(
            f"the pool has no uncertainty to go by: say roughly what {task.metric.name} is expected"
        )
    else:
        labels_at = _simulated_quantities(pool, generator)

    def value(shift: float) -> float:
        return task.metric.exact(pool, labels_at(shift))

    shift = 0.0
    if expected is not None:
        least, most = sorted([value(-MOST_SHIFT), value(MOST_SHIFT)])
        if not least <= expected <= most:
            raise InputError(
                f"expected must lie between {least:.3g} and {most:.3g} for this pool, not {expected!r}"
            )
        shift = scipy.optimize.bisect(
            lambda shift: value(shift) - expected, -MOST_SHIFT, MOST_SHIFT, xtol=1e-3
        )
    oracle = StoredLabels(task.space.decode(labels_at(shift)))
    widths = _mean_widths(replace(task, domain=pool), oracle, steps, seed)
    extreme = isinstance(task.metric, OfAnswers) and correlation is None
    return Forecast(
        task.metric.name, level, value(shift), steps, widths, correlation, extreme, task.metric.is_share
    )


def _mean_widths(task: Task, oracle: Oracle, budgets: Sequence[int], seed: int) -> tuple[float, ...]:
    """Over as many runs at each budget as make the mean precise. Larger budgets need fewer."""
    parts = fit_together(None, None, task, Stopping())
    loops, means = [Loop(task, *parts, derive_seed(seed, run)) for run in range(MOST_RUNS)], []
    for budget in progress(budgets, "forecasting"):
        widths = []
        for loop in loops:
            found = loop.run(oracle, budget)
            widths.append(float(found.high - found.low))
            if not math.isfinite(widths[-1]) or _is_precise(widths):
                break
        means.append(fmean(widths))
    return tuple(means)


def _is_precise(widths: list[float]) -> bool:
    if (runs := len(widths)) < LEAST_RUNS:
        return False
    return t_score(0.95, runs - 1) * stdev(widths) / math.sqrt(runs) <= PRECISION * fmean(widths)


def _checked_budgets(budgets: Iterable[int] | None, size: int) -> tuple[int, ...]:
    if budgets is None:
        return tuple(sorted({min(budget, size) for budget in BUDGETS}))
    given = budgets if isinstance(budgets, Iterable) else [budgets]
    steps = tuple(sorted({check_whole(budget, "each budget") for budget in given}))
    if not steps or steps[-1] > size:
        raise InputError(f"give one or more budgets of at most the pool's {size} rows")
    return steps


def _simulated_classes(pool: Pool, generator: torch.Generator) -> Callable[[float], Tensor]:
    """Labels as a function of a shift in the log-odds of an error."""
    mistakes = mistakes_of(pool, None)
    log_odds = torch.maximum(mistakes.prior, mistakes.predicted).logit(1e-4)
    margins = (uniform(generator, *log_odds.shape).logit(1e-12) - log_odds).view_as(pool.predictions)
    wrong = mistakes.labels(torch.arange(len(pool)), torch.ones_like(mistakes.side)[None], None, generator)[0]
    return lambda shift: torch.where(margins < shift, wrong, pool.predictions)


def _simulated_extremes(
    pool: Pool, metric: OfAnswers, generator: torch.Generator
) -> Callable[[float], Tensor]:
    """Labels that vary as much as any can, as a function of the log-odds of the greatest."""
    extremes = torch.tensor(metric.examples, dtype=torch.float64)
    if not extremes.isfinite().all():
        raise InputError("nothing says how the answers will vary: give their bounds, or a proxy")
    luck = ((torch.randperm(len(pool), generator=generator) + 0.5) / len(pool)).logit()
    return lambda shift: extremes[(luck < shift).long()]


def _simulated_quantities(pool: Pool, generator: torch.Generator) -> Callable[[float], Tensor]:
    """Labels as a function of a shift in the log-scale of errors, whose tails are those of a log-normal."""
    normal = torch.randn(2, len(pool), generator=generator, dtype=torch.float64)
    noise = normal[0].sign() * (normal[1] - 0.5).exp()
    scale = 1.0 if pool.uncertainty is None else pool.uncertainty
    return lambda shift: pool.predictions + math.exp(shift) * scale * noise
