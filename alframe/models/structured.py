"""Runs a model whose output for each row is not a row of scores, such as a detector."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from torch import Tensor, nn

from alframe.errors import InputError
from alframe.models.batches import checked
from alframe.models.collation import collate
from alframe.models.forward import Forward, call
from alframe.models.outputs import entries_of, scores_key
from alframe.models.torch_module import run_batches


def run_rows(
    model: Any, data: Any, keep: Callable[[int, Any], Any], *, forward: Forward | None, **options: Any
) -> dict[str, Any]:
    """As "predictions", what `keep` makes of each row's number and output; and any layer's "features"."""
    if forward is None and not isinstance(model, nn.Module):
        raise InputError(f"say how to call a {type(model).__name__}, as in forward=lambda model, batch: ...")
    data, predictions = checked(data), list[Any]()

    def reduce(output: Any, rows: int) -> dict[str, Any]:
        if isinstance(output, str):
            raise InputError("the model must give a list with one output a row, even for a batch of one")
        if not isinstance(output, list | Tensor | np.ndarray):
            output = entries_of(output)[scores_key(output)]
        if len(output) != rows:
            raise InputError(f"the model gave {len(output)} outputs for a batch of {rows}, not one a row")
        predictions.extend(keep(row, one) for row, one in enumerate(output, len(predictions)))
        return {}

    found = run_batches(model, data, reduce, forward=forward or _call, collate_fn=collate_ragged, **options)
    return {**found, "predictions": predictions}


def collate_ragged(items: list[Any]) -> Any:
    """Stacks the arrays of one shape. What differs in size, or is no array, stays a list."""
    first = items[0]
    if isinstance(first, tuple) and all(len(item) == len(first) for item in items):
        return [collate_ragged(list(part)) for part in zip(*items, strict=True)]
    if isinstance(first, Mapping) and all(item.keys() == first.keys() for item in items):
        return {key: collate_ragged([item[key] for item in items]) for key in first}
    try:
        return items if isinstance(first, list) and all(isinstance(x, str) for x in first) else collate(items)
    except InputError:
        return items


def _call(model: nn.Module, batch: Any) -> Any:
    """A list of images, which may differ in size, is one argument, as torchvision's detectors take it."""
    for inputs in (batch, batch[0]) if isinstance(batch, list | tuple) else ():
        if isinstance(inputs, list | tuple) and all(getattr(image, "ndim", 0) == 3 for image in inputs):
            return model(list(inputs))
    return call(model, batch)
