"""Runs a user's scikit-learn model over their data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from alframe.errors import InputError


def run_scikit_learn(model: Any, data: Any, classes: Any) -> dict[str, Any]:
    """The arguments of the `Pool` that `model` makes of `data`. `classes` are the user's, or None."""
    if not hasattr(model, "predict"):
        raise InputError(f"expected a torch module or a scikit-learn model, not {type(model).__name__}")
    if not hasattr(model, "classes_"):
        return {"predictions": np.asarray(model.predict(data), dtype=np.float64)}
    own = tuple(model.classes_.tolist())
    found = {"predictions": model.predict(data), "classes": own}
    if hasattr(model, "predict_proba"):
        found["probs"] = _in_order(
            model.predict_proba(data), own, own if classes is None else _names(classes)
        )
    elif hasattr(model, "decision_function"):
        # Margins are no probabilities, but they rank the rows by doubt, which is what the draw needs.
        margins = model.decision_function(data)
        if margins.ndim == 1:
            found["confidence"] = special.expit(abs(margins))
        elif margins.shape[1] == len(own):
            found["confidence"] = special.softmax(margins, axis=1).max(1)
    return found


def _names(classes: Any) -> tuple[Any, ...]:
    return tuple(map(classes.get, range(len(classes))) if isinstance(classes, Mapping) else classes)


def _in_order(probs: np.ndarray, own: tuple[Any, ...], classes: tuple[Any, ...]) -> np.ndarray:
    """A column for each of `classes`, which may reorder or add to the model's `own`, or else rename them."""
    if own == classes or not set(own) <= set(classes):
        return probs
    table = np.zeros((len(probs), len(classes)), dtype=probs.dtype)
    table[:, [classes.index(name) for name in own]] = probs
    return table
