"""Runs a Hugging Face pipeline, which brings its own tokenizer or image processor."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from alframe.errors import InputError, RowError
from alframe.models.forward import explained
from alframe.models.names import class_list
from alframe.models.outputs import scores_key, table_of
from alframe.models.parts import inputs_of, is_text
from alframe.models.torch_module import run_batches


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


def run_pipeline(pipeline: Any, data: Any, classes: Any, **options: Any) -> dict[str, Tensor]:
    """The "scores" that the pipeline gives, and the "logits" behind them. `options` are `run_batches`'."""
    names = class_list(pipeline.model.config.id2label)
    items = _items(data, [*names, *(() if classes is None else classes)])
    outputs: list[Any] = []
    if pipeline.tokenizer is not None and pipeline.tokenizer.pad_token_id is None:
        options["batch_size"] = 1

    def scores(rows: Tensor) -> dict[str, Tensor]:
        answers = _answers(pipeline, items, rows, batch_size=len(rows), top_k=len(names))
        logits = table_of(outputs[-1], scores_key(outputs[-1]), len(rows)).float()
        outputs.clear()
        # The answers come best first and their names may repeat, so the logits say whose each score is.
        ranked = logits.new_tensor([[one["score"] for one in answer] for answer in answers])
        return {"scores": logits.scatter(1, logits.argsort(1, descending=True), ranked), "logits": logits}

    with pipeline.model.register_forward_hook(lambda *call: outputs.append(call[-1])):
        return _run(pipeline, len(items), scores, options)


def run_zero_shot(
    pipeline: Any, data: Any, classes: Any, multilabel: bool, **options: Any
) -> dict[str, Tensor]:
    """The "scores" of `classes`, which are the candidate labels."""
    if classes is None or options["layer"] is not None:
        raise InputError("a zero-shot pipeline needs classes=, the candidate labels, and takes no layer")
    names = class_list(classes)
    items, several = _items(data, names), {"multi_label": True} if multilabel else {}

    def by_name(answer: Any) -> list[float]:
        if isinstance(answer, dict):
            return [answer["scores"][answer["labels"].index(name)] for name in names]
        return [one["score"] for name in names for one in answer if one["label"] == name]

    def scores(rows: Tensor) -> dict[str, Tensor]:
        answers = _answers(pipeline, items, rows, candidate_labels=names, **several)
        return {"scores": torch.tensor(list(map(by_name, answers)), device="cpu")}

    return _run(pipeline, len(items), scores, options)


def _run(pipeline: Any, count: int, scores: Callable[[Tensor], Any], options: Any) -> dict[str, Tensor]:
    """The batches are row numbers, since the pipeline makes its own of the items."""
    rows, options = torch.arange(count, device="cpu"), options | {"forward": lambda _, rows: scores(rows)}
    return run_batches(pipeline.model, rows, lambda tables, _: tables, **options)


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


def _answers(pipeline: Any, items: Any, rows: Tensor, **options: Any) -> list[Any]:
    batch = [_input(items[row], row) for row in rows.tolist()]
    advice = "If a text is too long, make it with pipeline(..., truncation=True)." * is_text(batch)
    with explained(lambda: f"the pipeline failed on rows {rows[0]} to {rows[-1]}", lambda: advice):
        return pipeline(batch, **options)


def _input(item: Any, row: int) -> Any:
    if isinstance(item, tuple):
        item = item[:2] if len(item) == 3 and is_text(item[:2]) else item[0]
    if is_text(item) and len(item) == 2:
        return {"text": item[0], "text_pair": item[1]}
    if isinstance(item, Mapping):
        inputs = inputs_of(item)
        return _input(*inputs.values(), row) if len(inputs) == 1 else inputs  # type: ignore[call-arg]
    if item is None or item is pd.NA or isinstance(item, float):
        raise RowError("data", row, "is missing")
    return str(item) if isinstance(item, str) else item
