"""Which model is better and by how much, or how many more labels would tell."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from alframe.inference.power import labels_needed
from alframe.report.glossary import measured
from alframe.report.sentences import POINTS, line, number, scope, span
from alframe.wording import counted, joined, percent

Result = Any
Ranking = Mapping[Hashable, Result]  # each model minus the first
MOST_NAMED = 5


@dataclass(frozen=True)
class Verdict:
    """What a comparison proves.

    Attributes:
        claim: the answer, as a sentence without its full stop.
        detail: the sentences that back it.
        best: the name of the model that is proved better than every other, or None.
        labels_needed: about how many more labels would tell; 0 once settled, and None if unknown, as it
            is for a population.
    """

    claim: str
    detail: str = ""
    best: Hashable | None = None
    labels_needed: int | None = 0

    @staticmethod
    def of(names: list[Hashable], ranking: Ranking, rows: int, regret: float) -> "Verdict":
        """From the number of `rows` that can tell some models apart. With a `regret`, it makes a pick."""
        leader, *others = ranking
        return _overall(
            names, leader, {name: negated(lead_of(ranking[name])) for name in others}, rows, regret
        )

    def to_dict(self) -> dict[str, Any]:
        return {"best": self.best, "labels_needed": self.labels_needed, "text": str(self)}

    def __str__(self) -> str:
        return f"{self.claim}. {self.detail}".rstrip()


def remark(pair: tuple[Hashable, Hashable], difference: Result) -> str:
    """In a few words, what is proved of one pair."""
    lead = lead_of(difference)
    if lead.low > 0 or lead.high < 0:
        return f"“{pair[lead.high < 0]}” is {_words(lead.greater_is_better)[0]}"
    return "equal" if lead.low == lead.high else "the labels cannot tell"


def standing(ranking: Ranking, name: Hashable) -> str:
    """In a word or two, what is proved of one model of a ranking."""
    lead = lead_of(ranking[name])
    if name == next(iter(ranking)):
        return _words(lead.greater_is_better)[1] if lead.labels else ""
    return "ruled out" if lead.high < 0 else "equal" if lead.low == lead.high else "contender"


def standings(ranking: Ranking) -> str:
    """A table with one row a model."""
    first = next(iter(ranking.values()))
    table = [("model", f"{measured(first).title} minus the first's", f"{percent(first.level)} interval", "")]
    for name, one in ranking.items():
        value = "unknown" if math.isnan(one.value) else number(one, one.value)
        ends = (
            span(one, one.low, one.high) if one.low < one.high else "exact" if one.low == one.high else "none"
        )
        table.append((str(name), value, ends, standing(ranking, name)))
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    pending = f", with {first.pending:,} pending" * bool(first.pending)
    return "\n".join(
        [*lines, f"From {counted(first.labels, 'label')}{pending}, {scope(first)}".rstrip(", ") + "."]
    )


def threshold_verdict(found: Result) -> Verdict:
    """The decision of `choose_threshold`."""
    metric, bound = measured(found).title, percent(found.requirement.bound, 8)
    required = f"{metric} is {'at least' if found.requirement.sign == '>=' else 'above'} {bound}"
    if not found.accepted:
        claim = f"No threshold is proved at which the {required}"
        tried = [f"At {cut:.6g}: {line(one)}." for cut, one in found.tested.items()]
        return Verdict(claim, " ".join([*tried, "More labels or a lower target may prove one."]), None, None)
    score = "confidence" if found.positive is None else f"probability of “{found.positive}”"
    claim = (
        f"Accept the {percent(found.accepted, 3)} of rows whose {score} is at least {found.threshold}: "
        f"with {percent(found.level)} confidence, the {required}"
    )
    if found.accepted == 1 and found.metric.startswith("recall"):
        claim = f"Accept every row: at no higher threshold is it proved that the {required}"
    said = [_estimated(f"The {metric} there", found)]
    if other := found.other:
        subject = measured(other).title + " of the other rows" * (found.positive is None)
        said.append(_estimated(f"The {subject}", other))
    return Verdict(claim, " ".join(said))


def _estimated(subject: str, found: Result) -> str:
    if math.isnan(found.value):
        return f"{subject} is unknown."
    if found.low == found.high:
        return f"{subject} is exactly {number(found, found.value)}."
    return f"{subject} is about {number(found, found.value)} ({span(found, found.low, found.high)})."


def progress_of(change: Result, earlier: str = "the earlier model") -> str:
    """In a sentence, what is proved of a model against the `earlier` one, from its `change`."""
    lead, metric = lead_of(change), measured(change).title
    better, worse = ("higher", "lower") if lead.greater_is_better is None else ("better", "worse")
    if lead.low > 0 or lead.high < 0:
        return f"It is {better if lead.low > 0 else worse} than {earlier} in {metric}."
    if lead.low == lead.high:
        return f"It has exactly the same {metric} as {earlier}."
    return f"The labels cannot tell whether it is {better} or {worse} than {earlier} in {metric}."


def _overall(names: list[Hashable], leader: Hashable, over: Ranking, rows: int, regret: float) -> Verdict:
    first = next(iter(over.values()))
    metric, greater_is_better = measured(first).title, first.greater_is_better
    if not rows and not first.population:
        same = "They agree on every row, so there is no need for labels."
        return Verdict(f"{_listed(names)} have exactly the same {metric}", same)
    for one in (lead for lead in over.values() if math.isnan(lead.value)):
        why = one.assumes if one.labels else "No row has a label yet."
        return Verdict(f"Nothing can be said yet of the {metric} of {_listed(names)}", why, None, None)

    rivals = {other: lead for other, lead in over.items() if not lead.low > 0}
    better, best = _words(greater_is_better)
    nearest = min(rivals or over, key=lambda other: over[other].value)
    lead, among = over[nearest], f"the {best} of the {len(names)} models in {metric}"
    side = "lower" if greater_is_better is False else "higher"
    if not rivals:
        gap = _gap(lead)
        if len(names) == 2:
            claim = f"“{leader}” is {better} than “{nearest}” by {gap} in {metric}"
        else:
            claim = f"“{leader}” is {among}, ahead of “{nearest}” by {gap}"
        return Verdict(claim, _range(lead, leader, nearest, metric, side), leader)
    close = [name for name in names if name == leader or name in rivals]
    if all(lead.low == lead.high for lead in rivals.values()):
        tied = f"{_listed(close)} have exactly the same {metric}"
        return Verdict(tied, "" if close == names else f"They are {among}.")
    needs = [labels_needed(lead, 0, rows) for lead in rivals.values()]
    needed = None if None in needs else max(need or 0 for need in needs)
    remedy = _remedy(needed, lead, rows)
    needed = None if lead.population else needed
    if math.isfinite(regret) and greater_is_better is not None:
        step = 10 ** (math.floor(math.log10(regret or 1)) - 1)  # two figures, rounded up since it is a bound
        bound = _amount(replace(lead, low=0, high=0), math.ceil(round(regret / step, 9)) * step)
        behind = f"at most {bound} behind any other" if regret else "behind no other"
        claim = f"Pick “{leader}”: with {percent(lead.level)} confidence, its {metric} is {behind}"
        left = f"Of the {len(names):,} models, {_listed([leader, *rivals])} may still be the best."
        return Verdict(claim, f"{left} {remedy}", None, needed)
    which = f"{better} in {metric}" if len(names) == 2 else among
    detail = f"{remedy} {_range(lead, leader, nearest, metric, side)}".strip()
    return Verdict(f"The labels cannot tell which of {_listed(close)} is {which}", detail, None, needed)


def _listed(names: list[Hashable]) -> str:
    if len(names) <= MOST_NAMED:
        return joined(names)
    *shown, _ = names[: MOST_NAMED - 1]
    return f"{', '.join(joined([name]) for name in shown)} and {len(names) - len(shown):,} others"


def _words(greater_is_better: bool | None) -> tuple[str, str]:
    return ("higher", "highest") if greater_is_better is None else ("better", "best")


def lead_of(difference: Result) -> Result:
    """The difference, signed so that it is positive where the first model is the better."""
    return negated(difference) if difference.greater_is_better is False else difference


def negated(result: Result) -> Result:
    """The second model's metric minus the first's."""
    return replace(
        result,
        value=0 - result.value,
        low=0 - result.high,
        high=0 - result.low,
        provisional=result.provisional and (-result.provisional[1], -result.provisional[0]),
        threshold=result.threshold and -result.threshold,
        stopped={"above": "below", "below": "above"}.get(result.stopped, result.stopped),
    )


def _gap(lead: Result) -> str:
    return f"{'exactly' if lead.low == lead.high else 'about'} {_amount(lead, lead.value)}"


def _amount(result: Result, value: float) -> str:
    shown = number(result, abs(value))
    return shown.replace(POINTS, " percentage point" + "s" * (shown != f"1{POINTS}"))


def _range(lead: Result, leader: Hashable, other: Hashable, metric: str, side: str) -> str:
    if not 0 < lead.high - lead.low < math.inf:
        return ""
    opposite = "higher" if side == "lower" else "lower"
    least = (
        f"{_amount(lead, lead.low)} {opposite}"
        if lead.low < 0
        else number(lead, lead.low).removesuffix(POINTS)
    )
    return (
        f"With {percent(lead.level)} confidence, the {metric} of “{leader}” is between {least} and "
        f"{_amount(lead, lead.high)} {side} than that of “{other}”."
    )


def _remedy(needed: int | None, lead: Result, rows: int) -> str:
    if needed is None and lead.pending:
        return f"It waits for {counted(lead.pending, 'pending row')}."
    if needed is None:
        return "There is no interval to go by."
    if lead.population:  # no label shrinks the pool's own sampling error
        least = f"It would take at least {counted(needed, 'more label')}, and perhaps a larger pool."
        return least if needed else "Every row that bears on it is labelled, so it would take a larger pool."
    if needed <= lead.pending:
        return f"Labelling the {counted(lead.pending, 'pending row')} would probably tell."
    if needed >= rows - lead.labels:
        return f"It may take {counted(needed, 'more label')}, one for each row left that bears on it."
    return f"About {counted(needed, 'more label')} would tell, if the gap is as large as it now looks."
