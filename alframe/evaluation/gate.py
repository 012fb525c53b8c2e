"""Whether an evaluation proves what is required of a model."""

import math
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from alframe.core import Task
from alframe.data.groups import group_members
from alframe.data.names import places
from alframe.errors import InputError
from alframe.estimators import SampleMean
from alframe.evaluation.analysis import Analysis
from alframe.evaluation.requirements import EVERY, Requirement
from alframe.evaluation.result import Result
from alframe.inference import interval
from alframe.inference.power import labels_needed, margin_for
from alframe.report.display import as_html
from alframe.wording import counted, listed

PROVED, DISPROVED, UNDECIDED = "proved", "disproved", "undecided"
MORE = "More labels are needed, and there is no telling how many."
UNBOUNDED = "One unlabelled row could break it, since nothing limits a label."
SAY_BOUNDS = " Say what one can be, with bounds=(least, greatest) or --bounds."


@dataclass(frozen=True, eq=False)
class Ruling:
    """What the labels say of one requirement.

    Attributes:
        status: "proved", "disproved" or "undecided".
        labels_needed: about how many more labels would decide it; None if none would, or if that is unknown.
        reason: what would decide it, or why nothing would.
    """

    requirement: Requirement
    status: str
    result: Result
    labels_needed: int | None = 0
    reason: str = ""

    def to_dict(self) -> dict[str, Any]:
        found = self.result.to_dict()
        return {
            "requirement": str(self.requirement),
            "status": self.status,
            **{key: found[key] for key in ("value", "low", "high", "labels", "warnings")},
            "labels_needed": self.labels_needed,
            "reason": self.reason,
        }

    def __str__(self) -> str:
        found, advice = (
            replace(self.result, threshold=self.requirement.bound),
            SAY_BOUNDS * (self.reason == UNBOUNDED),
        )
        return f"{self.status.capitalize()}: {self.requirement} ({found!r}). {self.reason}{advice}".rstrip()


class Gate(tuple[Ruling, ...]):
    """The ruling on each requirement."""

    @property
    def status(self) -> str:
        """The gate is "proved" if every requirement is, and "disproved" if any is."""
        found = {ruling.status for ruling in self}
        return next(status for status in (DISPROVED, UNDECIDED, PROVED) if status in found)

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(warning for ruling in self for warning in ruling.result.warnings))

    def to_dict(self) -> dict[str, Any]:
        return {"status": self.status, "requirements": [ruling.to_dict() for ruling in self]}

    def enforce(self) -> "Gate":
        """Raise an `AssertionError`, with this gate as its `gate`, unless every requirement is proved."""
        if self.status != PROVED:
            error = AssertionError(self.described())
            error.gate = self  # type: ignore[attr-defined]
            raise error
        return self

    def _repr_html_(self) -> str:
        return as_html("gate", self)

    def described(self, said: Container[str] = ()) -> str:
        """The rulings, and their warnings but for those already `said`."""
        return "\n".join([repr(self), *(f"Warning: {text}" for text in self.warnings if text not in said)])

    def __repr__(self) -> str:
        return "\n".join(map(str, self))


def judge(
    analysis: Analysis,
    task: Task,
    texts: Iterable[str],
    column: Callable[[str], Any],
    bounds: tuple[float, float] | None = None,
) -> Gate:
    """The rulings at the level of `task`, whose metric is known by its name even if it is a function.

    Args:
        column: gives each row's group, from the name that a requirement uses.
        bounds: on the labels.
    """
    requirements, rulings = [Requirement.parse(text) for text in texts], []
    if not requirements:
        raise InputError("give at least one requirement, such as 'accuracy>=0.9'")
    for requirement in requirements:
        metric = task.metric if requirement.metric == task.metric.name else requirement.metric
        about = analysis.task_for(metric, task.level, bounds)
        _check_bound(requirement, about)
        if analysis.looks > 1 and not analysis.about(about).serving.anytime:
            about = replace(about, level=level_at_look(task.level, analysis.looks))
        rulings += [_ruling(analysis, about, *part) for part in _parts(requirement, about, column)]
    return Gate(rulings)


def level_at_look(level: float, look: int) -> float:
    """The k-th look gets 2 / (k (k + 1)) of the first one's risk, so all together get twice that."""
    return 1 - (1 - level) * 2 / (look * (look + 1))


def _check_bound(requirement: Requirement, task: Task) -> None:
    least, most = task.metric.bounds
    least, most = (least - most, most - least) if requirement.change else (least, most)
    if not least <= requirement.bound <= most:
        advice = ": for a percentage, write the % sign" * task.metric.is_share
        raise InputError(
            f"the requirement {requirement} lies outside the range {least:g} to {most:g}{advice}"
        )


def _parts(
    requirement: Requirement, task: Task, column: Callable[[str], Any]
) -> Iterator[tuple[Requirement, Tensor | None]]:
    """The requirement for each group that it is about, with that group's rows."""
    if requirement.column is None:
        yield requirement, None
        return
    members = group_members(column(requirement.column), task.pool)
    names = tuple(members)
    if requirement.group != EVERY:
        spelt = tuple(map(str, names))
        if (place := places(spelt, [requirement.group])[0]) is None:
            raise InputError(f"{requirement}: the groups of {requirement.column} are {listed(spelt)}")
        names = (names[place],)
    yield from ((replace(requirement, group=str(name)), members[name]) for name in names)


def _ruling(analysis: Analysis, task: Task, requirement: Requirement, members: Tensor | None) -> Ruling:
    found = (question := analysis.about(task, members, requirement.change)).result()
    waits = f"It waits for {counted(found.pending, 'pending row')}."
    if found.provisional and math.isnan(found.low):
        return Ruling(requirement, UNDECIDED, found, None, waits)
    if math.isnan(found.value) or math.isnan(found.low):
        return Ruling(
            requirement, UNDECIDED, found, None, found.assumes if found.labels else "It has no label."
        )
    if (holds := requirement.holds(found.low)) == requirement.holds(found.high):
        if holds and found.low < found.high and not _is_limited(task, requirement):
            return Ruling(requirement, UNDECIDED, found, None, UNBOUNDED)
        if holds and not all(map(requirement.holds, _worst_case(question))):
            return Ruling(requirement, UNDECIDED, found, None, MORE)
        reason = task.space.assumes if holds and found.low < found.high else ""
        return Ruling(requirement, PROVED if holds else DISPROVED, found, reason=reason)
    if found.provisional and len({*map(requirement.holds, found.provisional)}) == 1:
        return Ruling(requirement, UNDECIDED, found, found.pending, waits)
    if analysis.stands_for:
        return Ruling(requirement, UNDECIDED, found, None, "A larger test set may tell.")

    bound, of_pool = requirement.bound, found
    if task.population:  # labels shrink only the pool's part of the interval
        of_pool = analysis.measure(replace(task, population=False), members, requirement.change)
        end, pool_end = (one.low if found.value > bound else one.high for one in (found, of_pool))
        distance = abs(found.value - bound)
        room = (
            margin_for(distance, task.level) ** 2 - (found.value - end) ** 2 + (found.value - pool_end) ** 2
        )
        if room <= 0:
            reason = "More labels may not tell: for its population, the pool itself looks too small."
            return Ruling(requirement, UNDECIDED, found, None, reason)
        bound = found.value + math.copysign(math.sqrt(room) / margin_for(1, task.level), bound - found.value)
    needed = _needed(of_pool, bound, len(task.pool) if members is None else len(members), analysis)
    if needed is None:
        reason = MORE
    elif needed <= found.pending:
        reason = "The pending labels would probably tell."
    else:
        reason = f"About {counted(needed, 'more label')} would tell, if the value is as it now looks."
    return Ruling(requirement, UNDECIDED, found, needed, reason)


def _is_limited(task: Task, requirement: Requirement) -> bool:
    """Whether there is a limit to how far one row could move the metric against the requirement."""
    least, most = task.metric.bounds
    against = most - least if requirement.change else least if requirement.sign.startswith(">") else most
    return task.space.finite or (task.metric.linear and math.isfinite(against))


def _worst_case(analysis: Analysis) -> tuple[float, ...]:
    """The interval's ends if the phantom row is as bad as can be, unless they allow for that already."""
    task, history, estimator = analysis.task, analysis.history, analysis.serving
    milder = task.space.finite and not task.space.bounded  # its phantom is milder than the worst label
    if estimator.anytime or not len(history) or not (milder or isinstance(estimator, SampleMean)):
        return ()
    history = history.answered()
    sample = history.sample() if analysis.stands_for else task.sample(history)
    sample = replace(sample, fixed=0 * sample.fixed) if task.population else sample
    found = interval(task.metric, task.pool, sample, task.level, worst=milder)
    return float(found.low), float(found.high)


def _needed(found: Result, bound: float, rows: int, analysis: Analysis) -> int | None:
    """More labels in all, of which the `rows` in question get the share that they have had."""
    # A label that stands for no other row does not scale.
    drawn = found.indices[torch.from_numpy(found.weights > 1)]
    if not len(drawn):
        return None
    needed = labels_needed(replace(found, indices=drawn), bound, rows - found.labels + len(drawn))
    if not needed:
        return None
    labelled = len(analysis.history.labels)
    return int(min(float(f"{needed * labelled / found.labels:.2g}"), len(analysis.task.pool) - labelled))
