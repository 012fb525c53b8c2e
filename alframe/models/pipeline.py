"""Runs a Hugging Face pipeline, which brings its own tokenizer or image processor."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from alframe.errors import InputError, RowError, check_whole
from alframe.models.forward import explained
from alframe.models.layers import capture_layer
from alframe.models.modules import eval_mode
from alframe.models.names import in_order
from alframe.models.outputs import scores_key, table_of
from alframe.models.parts import is_label, is_text
from alframe.models.torch_module import joined
from alframe.progress import progress


def is_pipeline(model: Any) -> bool:
    return isinstance(getattr(model, "model", None), nn.Module) and hasattr(model, "postprocess")


def is_zero_shot(pipeline: Any) -> bool:
    """Refuses a pipeline that does not classify. One that was built directly has a class, but no task."""
    names = [str(pipeline.task), *(kind.__name__ for kind in type(pipeline).__mro__)]
    task = " ".join(names).replace("-", "").lower()
    if "tokenclassification" in task or not ("classification" in task or "sentiment" in task):
        raise InputError(
            f"a pool needs a pipeline that classifies whole rows, not a {type(pipeline).__name__}"
        )
    return "zeroshot" in task


def run_pipeline(
    pipeline: Any, data: Any, layer: str | nn.Module | None, batch_size: int, classes: Any
) -> dict[str, Tensor]:
    """The "scores" that the pipeline gives, the "logits" behind them, and with a `layer` the "features"."""
    names, kept = in_order(pipeline.model.config.id2label), []
    items = _items(data, [*names, *(() if classes is None else classes)])
    pads = pipeline.tokenizer is None or pipeline.tokenizer.pad_token_id is not None
    size = check_whole(batch_size, "batch_size") if pads else 1
    outputs: list[Any] = []
    with eval_mode(pipeline.model), ExitStack() as stack:
        features = None if layer is None else stack.enter_context(capture_layer(pipeline.model, layer))
        stack.enter_context(pipeline.model.register_forward_hook(lambda *call: outputs.append(call[-1])))
        for start in progress(range(0, len(items), size), desc="predicting", unit="batch"):
            answers = _answers(pipeline, items, start, size, batch_size=size, top_k=len(names))
            output = outputs.pop()
            logits = table_of(output, scores_key(output), len(answers)).float().cpu()
            # The answers come best first and their names may repeat, so the logits say whose each score is.
            ranked = logits.new_tensor([[one["score"] for one in answer] for answer in answers])
            scores = logits.scatter(1, logits.argsort(1, descending=True), ranked)
            kept.append({"scores": scores, "logits": logits})
            kept[-1] |= {} if features is None else {"features": features(len(answers))}
    return joined(kept, len(items))


def run_zero_shot(pipeline: Any, data: Any, batch_size: int, classes: Any, multilabel: bool) -> Tensor:
    """The probability of each of `classes`, which are the candidate labels."""
    if classes is None:
        raise InputError("a zero-shot pipeline needs classes=, the candidate labels")
    names, kept = in_order(classes), []
    items, options = _items(data, names), {"multi_label": True} if multilabel else {}
    with eval_mode(pipeline.model):
        for start in progress(range(0, len(items), check_whole(batch_size, "batch_size")), desc="predicting"):
            for answer in _answers(pipeline, items, start, batch_size, candidate_labels=names, **options):
                if isinstance(answer, dict):
                    scores = dict(zip(answer["labels"], answer["scores"], strict=True))
                else:
                    scores = {one["label"]: one["score"] for one in answer}
                kept.append({"scores": torch.tensor([[scores[name] for name in names]], device="cpu")})
    return joined(kept, len(items))["scores"]


def _items(data: Any, names: list[Any]) -> Any:
    """The data as something with an item a row. Two texts are a pair, or a text and its label."""
    if isinstance(data, DataLoader | Mapping) or (getattr(data, "ndim", 1) == 2 and "text" not in data):
        raise InputError(f"a pipeline takes a list of texts or images, not {type(data).__name__}")
    if hasattr(data, "iloc"):
        return data.to_dict("records") if data.ndim == 2 else data.tolist()
    if not len(data) or not (is_text(data[0]) and len(data[0]) == 2):
        return data
    pairs = [tuple(data[row]) for row in range(len(data))]
    seconds = {str(second).casefold() for _, second in pairs}
    if seconds <= {str(name).casefold() for name in names}:
        return pairs
    if len(seconds) <= len(names):
        raise InputError(
            "each item's second text may be its label or its pair: pass the first texts alone, "
            "or [{'text': a, 'text_pair': b} for a, b in data]"
        )
    return [(pair,) for pair in pairs]


def _answers(pipeline: Any, items: Any, start: int, count: int, **options: Any) -> list[Any]:
    batch = [_input(items[row], row) for row in range(start, min(start + count, len(items)))]
    advice = "If a text is too long, make it with pipeline(..., truncation=True)." * is_text(batch)
    with explained(
        lambda: f"the pipeline failed on rows {start} to {start + len(batch) - 1}", lambda: advice
    ):
        return pipeline(batch, **options)


def _input(item: Any, row: int) -> Any:
    if isinstance(item, tuple):
        item = item[:2] if len(item) == 3 and is_text(item[:2]) else item[0]
    if is_text(item) and len(item) == 2:
        return {"text": item[0], "text_pair": item[1]}
    if isinstance(item, Mapping):
        inputs = {key: part for key, part in item.items() if not is_label(key)}
        return _input(*inputs.values(), row) if len(inputs) == 1 else inputs  # type: ignore[call-arg]
    if item is None or item is pd.NA or isinstance(item, float):
        raise RowError("data", row, "is missing")
    return str(item) if isinstance(item, str) else item
