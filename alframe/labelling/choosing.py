"""A study that ends in a decision: the best model, or a threshold."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from alframe.errors import InputError
from alframe.evaluation.requirements import Requirement
from alframe.evaluation.threshold import hits_for
from alframe.labelling.settings import BEST, Settings

ONLY_THRESHOLD = "the labels of a study that chooses a threshold serve only that"


def implied_by_choice(fixed: Mapping[str, Any]) -> dict[str, Any]:
    """A new study's settings, with those that follow from what it is to `choose`."""
    if (choice := fixed.get("choose")) is None:
        return dict(fixed)
    if choice == BEST:
        return {"strategy": "contenders", **fixed}
    if not isinstance(choice, str) or not {*choice} & {*"<>"}:
        raise InputError(
            f"choose {BEST}, or a threshold by a requirement in quotes, such as 'precision>=0.95'"
        )
    hits_for(requirement := Requirement.parse(choice))
    if others := fixed.keys() & {"metric", "precision", "threshold", "spread", "bounds", "pair"}:
        raise InputError(f"{ONLY_THRESHOLD}: leave out {min(others)}")
    return {**fixed, "metric": requirement.metric, "choose": str(requirement)}


def check_choice(settings: Settings, models: int, paid: bool) -> None:
    """Refuse a choice that does not fit the number of `models`, or labels that are `paid` for already."""
    if settings.choose == BEST and models == 1:
        raise InputError("to choose the best model, give the predictions of two or more")
    if settings.chooses_threshold and (models > 1 or paid):
        raise InputError("a threshold is chosen for one model, from new labels: without --known or --from")


def requirement_of(settings: Settings) -> str:
    """With the metric's present name, which gains its class when a third is added."""
    return str(replace(Requirement.parse(settings.choose or ""), metric=settings.metric))
