"""Runs a scikit-learn model, or anything else with `predict`, over a user's data."""

from typing import Any

import numpy as np
from scipy import sparse, special
from torch import Tensor

from alframe.errors import InputError
from alframe.models.names import class_list, places_among, scatter_columns
from alframe.models.outputs import as_scores
from alframe.tensors import as_array, as_tensor


def run_scikit_learn(
    model: Any, data: Any, outputs: str | None, classes: Any, multilabel: bool
) -> dict[str, Any]:
    """The arguments of the `Pool` that `model` makes of `data`. `classes` are the user's, or None."""
    if not hasattr(model, "predict"):
        raise InputError(
            f"expected a torch module, a pipeline or a scikit-learn model, not {type(model).__name__}. "
            "For another, say how to call it, as in forward=lambda model, batch: model(batch)"
        )
    data = as_array(data) if isinstance(data, Tensor) else data
    votes, named = model.predict(data), {} if classes is None else {"classes": classes}
    if not hasattr(model, "classes_"):
        return as_scores(as_tensor(votes, "the model's predictions").double(), outputs, multilabel) | named
    if np.ndim(votes) == 2 and votes.shape[1] > 1:
        votes = votes.toarray() if sparse.issparse(votes) else votes
        return {"probs": _label_probs(model, data), "predictions": votes, "multilabel": True} | named

    own = class_list(model.classes_)
    names, places = (
        (own, list(range(len(own)))) if classes is None else (class_list(classes), places_among(own, classes))
    )
    renamed = {name: names[place] for name, place in zip(own, places, strict=True)}
    found: dict[str, Any] = {
        "predictions": [renamed[vote] for vote in np.ravel(votes).tolist()],
        "classes": names,
    }
    if hasattr(model, "predict_proba"):
        found["probs"] = scatter_columns(
            as_tensor(model.predict_proba(data), "probs"), places, len(names), "probs"
        )
    elif hasattr(model, "decision_function"):
        # Margins are no probabilities, but they rank the rows by doubt, which is what the draw needs.
        margins = model.decision_function(data)
        if margins.ndim == 1:
            found["confidence"] = special.expit(abs(margins))
        elif margins.shape[1] == len(own):
            found["confidence"] = special.softmax(margins, axis=1).max(1)
    return found


def _label_probs(model: Any, data: Any) -> np.ndarray:
    """The chance of each of a row's several labels, which some models give as a table and some as a list."""
    if not hasattr(model, "predict_proba"):
        raise InputError("a model of several labels a row needs predict_proba")
    probs = model.predict_proba(data)
    if not isinstance(probs, list):
        return probs
    if any(not set(values) <= {0, 1} for values in model.classes_):
        raise InputError("the model predicts several targets: make a Pool of each one's probabilities")
    return np.stack(
        [table @ (values == 1) for table, values in zip(probs, model.classes_, strict=True)], axis=1
    )
