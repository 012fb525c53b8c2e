"""From a model and its data to the arguments of a `Pool`."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import nn

from alframe.errors import InputError
from alframe.models.borrowing import unwrapped
from alframe.models.names import in_order, with_names
from alframe.models.outputs import as_scores, check_outputs
from alframe.models.pipeline import is_pipeline, run_pipeline
from alframe.models.scikit_learn import run_scikit_learn
from alframe.models.torch_module import run_module


def pool_arguments(
    model: Any,
    data: Any,
    *,
    layer: str | nn.Module | None = None,
    batch_size: int = 256,
    device: str | torch.device | None = None,
    outputs: str | Mapping[str, Any] | None = None,
    classes: Any = None,
    multilabel: bool = False,
) -> dict[str, Any]:
    """The keyword arguments of the `Pool` that `model` makes of `data`. See `Pool.from_model`."""
    check_outputs(outputs)
    if outputs == {} and layer is None:
        raise InputError("outputs={} keeps nothing of the model's output, so it needs layer=")
    classes = in_order(classes) if isinstance(classes, Mapping) else classes
    kind = outputs if isinstance(outputs, str) else None
    if isinstance(model, torch.export.ExportedProgram):
        model = model.module()
    if isinstance(model, nn.Module):
        wanted = outputs if isinstance(outputs, Mapping) else {"scores": None}
        count = None if classes is None else len(classes)
        found, keys = run_module(model, data, layer, batch_size, device, wanted, count)
        named_logits, config = keys.get("scores") == "logits", getattr(unwrapped(model), "config", None)
    elif isinstance(outputs, Mapping):
        raise InputError("only a torch module's outputs have entries to choose from")
    elif is_pipeline(model):
        if device is not None:
            raise InputError("a pipeline has its own device: make it with pipeline(..., device=...)")
        found, named_logits = run_pipeline(model, data, layer, batch_size, classes)
        config = None if "zero-shot" in model.task else model.model.config
    elif not hasattr(model, "predict"):
        raise InputError(
            f"expected a torch module, a pipeline or a scikit-learn model, not {type(model).__name__}"
        )
    elif layer is not None:
        raise InputError("only a torch module has layers: pass features= instead")
    else:
        return run_scikit_learn(model, data, kind, classes, multilabel)

    multilabel = multilabel or getattr(config, "problem_type", None) == "multi_label_classification"
    for name in found.keys() & {"scores", "logits"}:
        found |= as_scores(found.pop(name), kind if name == "scores" else name, multilabel, named_logits)
    if classes is not None and "predictions" in found and (found["predictions"] % 1).any():
        raise InputError("the model gives one number a row: for two classes, say outputs='logits' or 'probs'")
    return with_names(found, config, classes) | ({"multilabel": True} if multilabel else {})
