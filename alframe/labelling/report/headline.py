"""The answer to a study's question, in one plain sentence."""

import math

from alframe.evaluation import Result
from alframe.evaluation.gate import DISPROVED, PROVED, Gate
from alframe.labelling.settings import Settings
from alframe.report.figures import range_alone, requirement
from alframe.report.glossary import measured
from alframe.report.sentences import number
from alframe.wording import joined, percent, plain

_PLAINLY = {
    "error": "{model} is wrong {value} of the time",
    "accuracy": "{model} is right {value} of the time",
    "mae": "{model} is off by {value} on average",
}
_OF_A_FILE = ("mean", "ratio", "entity_f1")  # the rows may be those of several models, or of none


def claim(result: Result, name: str | None, threshold: float | None, settings: Settings) -> str:
    """What the labels say of the model called `name`, or of a pair of responses, without a full stop."""
    model, title = _model(name), measured(result).title
    measure, usual = f"the {title} of {model}", _PLAINLY.get(result.metric, "{measure} is {value}")
    if pair := settings.pair:
        measure = f"the win rate of “{pair[0]}” over “{pair[1]}”"
    elif tasks := settings.scores:
        measure = f"the score of {model} on {joined(tasks) if len(tasks) <= 3 else f'{len(tasks)} tasks'}"
    elif result.metric in _OF_A_FILE:
        measure = f"the {title} in “{name}”" if name else f"the {title}"
    if math.isnan(result.value):
        return f"{measure} is undefined" if result.undefined else f"nothing can be said yet of {measure}"
    value = hedged(result, settings.bounds if result.metric == "mean" else None)
    if threshold is None:
        said = usual.format(model=model, measure=measure, value=value)
        return f"provisionally, {said}" if result.pending else said
    bound = percent(threshold, 8) if result.is_share else plain(threshold, 8)
    if result.low > threshold or result.high < threshold:
        return f"{measure} is {'above' if result.low > threshold else 'below'} {bound}: it is {value}"
    if result.low == result.high:
        return f"{measure} is {value}, which is the threshold"
    return f"the labels cannot tell whether {measure} is above or below {bound}"


def hedged(result: Result, bounds: list[float] | None = None) -> str:
    """The value, in words that claim no more than the interval does."""
    hedge = "exactly" if result.low == result.high else "about" if result.low < result.high else "perhaps"
    return range_alone(result, bounds) or f"{hedge} {number(result, result.value)}"


def ruling(gate: Gate, name: str | None) -> str:
    """Whether the model called `name` meets its requirements, without a full stop."""
    model, count = _model(name), sum(one.status == gate.status for one in gate)
    if len(gate) == 1:
        said = {PROVED: f"{model} meets", DISPROVED: f"{model} fails"}
        opening = said.get(gate.status, f"the labels cannot tell whether {model} meets")
        return f"{opening} the requirement that {requirement(gate[0])}"
    if gate.status == PROVED:
        return f"{model} meets every requirement"
    if gate.status == DISPROVED:
        return f"{model} fails {count:,} of its {len(gate):,} requirements"
    return f"the labels leave undecided {count:,} of the {len(gate):,} requirements on {model}"


def _model(name: str | None) -> str:
    return f"the model “{name}”" if name else "the model"
