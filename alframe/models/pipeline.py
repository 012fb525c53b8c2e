"""Runs a Hugging Face pipeline, which brings its own tokenizer or image processor."""

from collections import defaultdict
from contextlib import ExitStack
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from alframe.errors import InputError, RowError, check_whole
from alframe.models.borrowing import borrowed
from alframe.models.calling import MISFITS
from alframe.models.layers import tapped
from alframe.models.names import in_order
from alframe.models.nested import is_text
from alframe.models.outputs import scores_of
from alframe.models.torch_module import joined
from alframe.progress import progress


def is_pipeline(model: Any) -> bool:
    return isinstance(getattr(model, "model", None), nn.Module) and hasattr(model, "postprocess")


def run_pipeline(
    pipeline: Any, data: Any, layer: str | nn.Module | None, batch_size: int, classes: Any
) -> tuple[dict[str, Tensor], bool]:
    """The "scores" of every row, with a `layer` the "features", and whether the scores are logits."""
    task = str(pipeline.task)
    if not task.endswith(("classification", "sentiment-analysis")) or task == "token-classification":
        raise InputError(f"a pool needs a pipeline that classifies whole rows, and this one is for {task!r}")
    if isinstance(data, DataLoader | str | dict) or getattr(data, "ndim", 1) == 2:
        raise InputError(f"a pipeline takes a list of texts or images, not {type(data).__name__}")
    items = data.tolist() if hasattr(data, "iloc") else data
    options: dict[str, Any] = {"batch_size": check_whole(batch_size, "batch_size"), "top_k": 1}
    if pipeline.tokenizer is not None and pipeline.tokenizer.pad_token_id is None:
        options["batch_size"] = 1
    if zero_shot := task.startswith("zero-shot"):
        if classes is None or layer is not None:
            raise InputError("a zero-shot pipeline needs classes=, the candidate labels, and takes no layer")
        options = {"candidate_labels": in_order(classes)}

    columns, answers = defaultdict(list), []
    with borrowed(pipeline.model), ExitStack() as stack:
        if layer is not None:
            columns["features"] = stack.enter_context(tapped(pipeline.model, layer))
        if not zero_shot:
            # Its answers name their classes, and names may repeat. The model's own output has them in order.
            hook = pipeline.model.register_forward_hook(
                lambda _, __, output: columns["scores"].append(scores_of(output).to("cpu", copy=True))
            )
            stack.enter_context(hook)
        for start in progress(range(0, len(items), batch_size), desc="predicting", unit="batch"):
            batch = [_input(items[row], row) for row in range(start, min(start + batch_size, len(items)))]
            answers += _answers(pipeline, batch, start, options)
    if zero_shot and answers:
        columns["scores"] = [_by_name(answer, options["candidate_labels"]) for answer in answers]
    found = joined({name: parts for name, parts in columns.items() if parts}, len(items))
    if not zero_shot and _applies_sigmoid(found["scores"].double(), answers):
        return found | {"scores": found["scores"].double().sigmoid()}, False
    return found, not zero_shot


def _answers(pipeline: Any, batch: list[Any], start: int, options: dict[str, Any]) -> list[Any]:
    try:
        return pipeline(batch, **options)
    except (InputError, torch.OutOfMemoryError):
        raise
    except MISFITS as error:
        hint = " If a text is too long, make it with pipeline(..., truncation=True)." * is_text(batch)
        what = f"{type(error).__name__}: {' '.join(str(error).split())[:300].rstrip('.')}"
        rows = f"rows {start} to {start + len(batch) - 1}"
        raise InputError(f"the pipeline failed on {rows}: {what}.{hint}") from error


def _input(item: Any, row: int) -> Any:
    item = item[0] if isinstance(item, tuple) else item
    if item is None or item is pd.NA or isinstance(item, float):
        raise RowError("data", row, "is missing")
    return str(item) if isinstance(item, str) else item


def _by_name(answer: Any, names: list[str]) -> Tensor:
    if isinstance(answer, dict):
        scores = dict(zip(answer["labels"], answer["scores"], strict=True))
    else:
        scores = {one["label"]: one["score"] for one in answer}
    return torch.tensor([[scores[name] for name in names]], dtype=torch.float64, device="cpu")


def _applies_sigmoid(logits: Tensor, answers: list[Any]) -> bool:
    """Whether the pipeline's best scores are the sigmoid of the logits, not their softmax or themselves."""
    best = logits.new_tensor([(one[0] if isinstance(one, list) else one)["score"] for one in answers])
    gaps = [(scores.amax(1) - best).abs().max() for scores in (logits.sigmoid(), logits.softmax(1), logits)]
    return bool(gaps[0] < min(gaps[1:]))
