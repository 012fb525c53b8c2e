"""Which part of a model's output holds its scores, and what kind of scores they are."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from alframe.errors import InputError, choose

SCORE_TYPES = ("logits", "probs", "predictions")
# In order of preference.
SCORE_NAMES = ["logits", "logit", "probs", "probabilities", "scores", "score", "predictions", "prediction"]
SCORE_NAMES += ["preds", "pred", "y_pred", "y_hat", "outputs", "output", "out"]
SCORE_WORDS = ("logit", "prob", "score", "pred")
OTHER_WORDS = ("loss", "embed", "feat", "hidden", "pooler", "attention", "latent", "aux")


def entries_of(output: Any) -> dict[Any, Tensor]:
    """The tensors at the top of an output, by key, attribute or position."""
    if isinstance(output, Tensor | np.ndarray):
        return {0: output if isinstance(output, Tensor) else torch.from_numpy(output)}
    if isinstance(output, tuple | list):
        output = output._asdict() if hasattr(output, "_asdict") else dict(enumerate(output))
    elif not isinstance(output, Mapping):
        output = {"logits": output.logits} if hasattr(output, "logits") else getattr(output, "__dict__", {})
    return {
        key: part if isinstance(part, Tensor) else torch.from_numpy(part)
        for key, part in output.items()
        if isinstance(part, Tensor | np.ndarray)
    }


def scores_key(output: Any, classes: int | None = None) -> Any:
    """Which entry holds the scores, given the number of `classes`."""
    entries = entries_of(output)
    if not entries:
        raise InputError(
            f"the model must return a tensor, or a dict or tuple of them, not {type(output).__name__}; "
            "for boxes, text, tags or a ranking, give kind="
        )
    if entries.keys() == {0}:
        return 0
    if name := next((name for name in SCORE_NAMES if name in entries), None):
        return name
    shapes = ", ".join(f"{key!r} of shape {tuple(part.shape)}" for key, part in entries.items())
    if lacks_scores(output):
        raise InputError(
            f"the model returns {shapes}, and no scores: give layer= for an encoder's features, "
            "or name the scores, as outputs={'logits': KEY}"
        )
    widths = {
        key: math.prod(part.shape[1:])
        for key, part in entries.items()
        if len(entries) == 1 or (part.ndim in (1, 2) and not _mentions(key, OTHER_WORDS))
    }
    fitting = [key for key, width in widths.items() if width == classes] or list(widths)
    # Scores come first in a tuple by custom, but so, at times, do the wider features.
    others = (widths[key] for key in fitting[1:] if entries[key].is_floating_point())
    first = fitting[:1] == [0] and entries[0].is_floating_point()
    if len(fitting) == 1 or (first and all(width >= max(2, widths[0]) for width in others)):
        return fitting[0]
    raise InputError(
        f"the model returns {shapes}, and it is unclear which are its scores: say, for example, "
        f"outputs={{'logits': {(fitting or list(entries))[-1]!r}}}, or return them alone from forward="
    )


def table_of(output: Any, key: Any, rows: int, flat: bool = False) -> Tensor:
    """One entry of a batch's output, as (rows, columns). Unless it is to be `flat`, it has no other axis."""
    entries = entries_of(output)
    if key not in entries:
        raise InputError(f"the model's output has no entry {key!r}, only {', '.join(map(repr, entries))}")
    values = torch.atleast_1d(entries[key])
    if not flat and math.prod(values.shape[1:]) != max(values.shape[1:], default=1):
        raise InputError(
            f"the model's output has shape {tuple(values.shape)}, but one row of scores is needed for each "
            "item, not for each token or pixel, unless kind= says so. "
            "For an encoder's features alone, give layer= and outputs={}"
        )
    squeezed = rows == 1 and values.ndim == 1
    return values.reshape(1 if squeezed else len(values), -1)


def lacks_scores(output: Any) -> bool:
    """Whether every entry is named as something else, as an encoder's are."""
    keys = entries_of(output)
    return bool(keys) and all(_mentions(key, OTHER_WORDS) and not _mentions(key, SCORE_WORDS) for key in keys)


def _mentions(key: Any, words: tuple[str, ...]) -> bool:
    return any(word in str(key).lower() for word in words)


def check_outputs(outputs: Any) -> None:
    if isinstance(outputs, Mapping):
        for name in outputs:
            choose(
                dict.fromkeys([*SCORE_TYPES, "features", "confidence", "uncertainty"]),
                name,
                "kind of outputs",
            )
    elif outputs is not None:
        choose(dict.fromkeys(SCORE_TYPES), outputs, "kind of outputs")


def as_scores(
    table: Tensor, kind: str | None, multilabel: bool, named_logits: bool = False
) -> dict[str, Any]:
    """A table of scores as arguments of a `Pool`. Its values tell its `kind`, where that is None."""
    kind = kind or _kind(table, multilabel, named_logits)
    if kind == "logits" and multilabel:
        return {"probs": table.double().sigmoid()}
    return {kind: table}


def _kind(table: Tensor, multilabel: bool, named_logits: bool) -> str:
    if table.numel() == len(table) and not multilabel:
        # One number a row is taken at face value; a binary classifier says outputs="logits" or "probs".
        return "predictions"
    bounded = bool(((table >= 0) & (table <= 1 + 1e-4)).all())
    if multilabel:
        return "probs" if bounded and not named_logits else "logits"
    if bounded and ((table.sum(1, dtype=torch.float64) - 1).abs() < 0.02).all():
        return "probs"
    if not named_logits and (bounded or not table.is_floating_point()):
        what = "lie between 0 and 1 but do not sum to 1, like a sigmoid's" if bounded else "are whole numbers"
        raise InputError(
            f"the model's outputs {what}: say multilabel=True if a row may have several classes, "
            "or outputs='logits' to put them through a softmax"
        )
    return "logits"
