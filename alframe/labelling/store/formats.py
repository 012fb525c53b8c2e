"""The study's format versions. A study stays in format 1 until it holds something that 0.1.0 would misread.

Format 2 has the same tables, with more in their JSON. What is listed here is all that 0.1.0 knows, so
these lists never grow.
"""

import re
from collections.abc import Mapping
from dataclasses import MISSING, asdict, fields
from typing import Any

from alframe.labelling.settings import Settings

FIRST, NEWEST = 1, 2

SETTINGS = {
    *("metric", "budget", "classes", "show", "images", "batch_size", "level", "seed"),
    *("strategy", "estimator", "precision", "threshold", "spread", "key"),
}
LOSSES = r"error|accuracy|cross_entropy|brier|mae|mse|top_\d+"
METRICS = rf"{LOSSES}|(precision|recall|f1)(_macro|:.*)?"
STRATEGIES = {None, "balanced_herding", "stratified", "importance", "random", "herding", "uncertainty"}
ESTIMATORS = {None, "horvitz_thompson", "difference", "lure", "sequence", "mean", "quadrature"}
POOL = {"ids", "classes", "columns", "models"}
OUTPUTS = {"probs", "logits", "helper_probs", "predictions", "confidence", "uncertainty", "features"}
QUERY = {"rows", "probabilities", "state", "draw"}
DRAWS = {"uniform", "inclusion", "stepwise", "deterministic"}


def stored_settings(settings: Settings) -> dict[str, Any]:
    """The settings without those of format 2 that are at their defaults."""
    defaults = {
        field.name: field.default if field.default_factory is MISSING else field.default_factory()
        for field in fields(settings)
        if field.name not in SETTINGS
    }
    return {key: value for key, value in asdict(settings).items() if value != defaults.get(key, MISSING)}


def is_new_document(name: str, document: Any) -> bool:
    if name == "settings":
        return not (
            document.keys() <= SETTINGS
            and re.fullmatch(METRICS, document["metric"], re.DOTALL)
            and document["strategy"] in STRATEGIES
            and document["estimator"] in ESTIMATORS
        )
    if name == "pool":
        return bool(document.keys() - POOL or set().union(*document["models"].values()) - OUTPUTS)
    return True


def is_new_comparison(settings: Settings) -> bool:
    """Whether these settings are new in a study of several models, though not in a study of one."""
    return settings.stops or not re.fullmatch(LOSSES, settings.metric)


def is_new_query(query: Mapping[str, Any]) -> bool:
    return bool(query.keys() - QUERY) or query["draw"] not in DRAWS
