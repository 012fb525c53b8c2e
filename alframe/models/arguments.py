"""From a model and its data to the arguments of a `Pool`."""

from typing import Any

import torch
from torch import nn

from alframe.errors import InputError
from alframe.models.inference import run_module
from alframe.models.scikit_learn import run_scikit_learn


def pool_arguments(
    model: Any,
    data: Any,
    *,
    layer: str | nn.Module | None = None,
    batch_size: int = 256,
    device: str | torch.device | None = None,
    outputs: str | None = None,
    classes: Any = None,
) -> dict[str, Any]:
    """The keyword arguments of the `Pool` that `model` makes of `data`. See `Pool.from_model`."""
    if isinstance(model, nn.Module):
        found = run_module(model, data, layer, batch_size, device, outputs)
    elif layer is not None:
        raise InputError("only a torch module has layers: pass features= instead")
    else:
        found = run_scikit_learn(model, data, classes)
    return found if classes is None else found | {"classes": classes}
