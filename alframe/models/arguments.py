"""From a model and its data to the arguments of a `Pool`."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import nn

from alframe.errors import InputError
from alframe.models.batches import BATCH_ROWS, checked
from alframe.models.forward import Forward
from alframe.models.lightning import defines
from alframe.models.modules import unwrapped
from alframe.models.names import class_list, with_names
from alframe.models.outputs import as_scores, check_outputs
from alframe.models.pipeline import is_pipeline, is_zero_shot, run_pipeline, run_zero_shot
from alframe.models.scikit_learn import run_scikit_learn
from alframe.models.torch_module import run_module


def pool_arguments(
    model: Any,
    data: Any,
    *,
    forward: Forward | None = None,
    layer: str | nn.Module | None = None,
    batch_size: int = BATCH_ROWS,
    device: str | torch.device | None = None,
    outputs: str | Mapping[str, Any] | None = None,
    classes: Any = None,
    multilabel: bool = False,
) -> dict[str, Any]:
    """The keyword arguments of the `Pool` that `model` makes of `data`. See `Pool.from_model`."""
    check_outputs(outputs)
    if outputs == {} and layer is None:
        raise InputError("outputs={} keeps nothing of the model's output, so it needs layer=")
    classes = class_list(classes) if isinstance(classes, Mapping) else classes
    kind, config, named_logits = outputs if isinstance(outputs, str) else None, None, False
    model = model.module() if isinstance(model, torch.export.ExportedProgram) else model
    options = {"forward": forward, "layer": layer, "batch_size": batch_size, "device": device}
    if layer is not None and not isinstance(model, nn.Module) and (forward or not is_pipeline(model)):
        raise InputError(f"a {type(model).__name__} has no layers to read: pass features= instead")
    if isinstance(model, nn.Module) or forward is not None:
        wanted = outputs if isinstance(outputs, Mapping) else {"scores": None}
        count = None if classes is None else len(classes)
        found, keys = run_module(model, checked(data), wanted, count, **options)
        inner = unwrapped(model) if isinstance(model, nn.Module) else model
        named_logits, config = keys.get("scores") == "logits", getattr(inner, "config", None)
        if forward is None and outputs is None and "scores" in found:
            _check_not_embeddings(inner, found["scores"].shape[1])
    elif isinstance(outputs, Mapping):
        raise InputError("only a torch module's outputs have entries to choose from")
    elif not is_pipeline(model):
        return run_scikit_learn(model, data, kind, classes, multilabel)
    elif device is not None:
        raise InputError("a pipeline has its own device: make it with pipeline(..., device=...)")
    elif is_zero_shot(model):
        found, kind = run_zero_shot(model, checked(data), classes, multilabel, **options), None
    else:
        found, config = run_pipeline(model, checked(data), classes, **options), model.model.config
        logits = found.pop("logits")
        # A pipeline gives probabilities, unless it keeps the logits, as for a regression.
        named_logits = torch.allclose(found["scores"], logits)
        kind = "probs" if kind == "logits" and not named_logits else kind
        if multilabel:  # its own softmax would share one probability among the labels
            found["scores"], kind = logits, "logits"

    multilabel = multilabel or getattr(config, "problem_type", None) == "multi_label_classification"
    for name in found.keys() & {"scores", "logits"}:
        found |= as_scores(found.pop(name), kind if name == "scores" else name, multilabel, named_logits)
    if classes is not None and "predictions" in found and (found["predictions"] % 1).any():
        raise InputError("the model gives one number a row: for two classes, say outputs='logits' or 'probs'")
    return with_names(found, config, classes) | ({"multilabel": True} if multilabel else {})


def _check_not_embeddings(model: nn.Module, width: int) -> None:
    """Lightning's guide has `forward` give embeddings, and leaves the head to the steps."""
    heads = [part for part in model.modules() if isinstance(part, nn.Linear)]
    if not heads or not defines(model, "training_step") or defines(model, "predict_step"):
        return
    if heads[-1].in_features == width != heads[-1].out_features:
        raise InputError(
            f"the module gives {width} numbers a row, which is what its last nn.Linear takes, so they may be "
            "embeddings: define predict_step, or pass forward=; if they are logits, say outputs='logits'"
        )
