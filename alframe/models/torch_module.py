"""Runs a model over a user's data, and keeps what is wanted of each batch's output."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from alframe.errors import InputError
from alframe.models.batches import count_rows, in_batches, loader_with
from alframe.models.collation import Collate, collate
from alframe.models.forward import Forward, call
from alframe.models.layers import capture_layer
from alframe.models.modules import eval_mode, single_process
from alframe.models.outputs import lacks_scores, scores_key, table_of
from alframe.models.rows import take_rows
from alframe.progress import progress

Reduce = Callable[[Any, int], dict[str, Tensor]]
"""From a batch's output and its number of rows, to the tables that are kept of it."""


def run_batches(
    model: Any,
    data: Any,
    reduce: Reduce,
    *,
    forward: Forward | None,
    layer: str | nn.Module | None,
    batch_size: int,
    device: str | torch.device | None,
    collate_fn: Collate = collate,
) -> dict[str, Tensor]:
    """What `reduce` keeps of all the rows, with the `layer`'s "features". No output outlives its batch."""
    kept, features, size = [], None, count_rows(data)
    with ExitStack() as stack:
        if isinstance(model, nn.Module):
            model = model if isinstance(model, nn.DataParallel) and layer is None else single_process(model)
            stack.enter_context(eval_mode(model, device))
            features = None if layer is None else stack.enter_context(capture_layer(model, layer))
        bar = stack.enter_context(progress(total=size, desc="predicting", unit="row"))
        for batch, rows in in_batches(data, batch_size, collate_fn=collate_fn):
            tables = reduce(call(model, batch, forward), rows)
            kept.append(tables if features is None else tables | {"features": features(rows)})
            bar.update(rows)
    if not kept:
        raise InputError("the pool is empty")
    return {name: _concatenated([tables[name] for tables in kept], name, size) for name in kept[0]}


def run_module(
    model: Any, data: Any, wanted: Mapping[str, Any], classes: int | None, **options: Any
) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The `wanted` entries of the model's output for every row, and the key that each was found under.

    `wanted` maps a name to a key of the output, or to None for the scores. `options` are `run_batches`'.
    """
    keys, rows = dict(wanted), count_rows(data)

    def reduce(output: Any, count: int) -> dict[str, Tensor]:
        if None in keys.values() and options["layer"] is not None and lacks_scores(output):
            keys.clear()
        keys.update({name: scores_key(output, classes) for name, key in keys.items() if key is None})
        return {name: table_of(output, key, count, name == "features").clone() for name, key in keys.items()}

    if rows and (size := _exported_rows(model)):  # the last row fills up the last batch
        data, options["batch_size"] = take_rows(data, [*range(rows), *[rows - 1] * (-rows % size)]), size
        if isinstance(data, DataLoader):
            data = loader_with(data, batch_size=size)
    return {name: table[:rows] for name, table in run_batches(model, data, reduce, **options).items()}, keys


def _concatenated(batches: list[Tensor], name: str, rows: int | None) -> Tensor:
    if len(widths := {batch.shape[1] for batch in batches}) > 1:
        raise InputError(f"the model's {name} vary in width, from {min(widths)} to {max(widths)}")
    table = torch.cat(batches)
    if rows not in (None, len(table)):
        raise InputError(
            f"the data has {rows:,} rows, but the model's {name} have {len(table):,}: "
            "the loader and the model must keep one row for each item"
        )
    # Kernels run where the features are, and need float64, which MPS lacks.
    return table if name == "features" and not table.is_mps else table.cpu()


def _exported_rows(model: Any) -> int | None:
    """How many rows an exported model takes, if only as many as its example had."""
    nodes = model.graph.find_nodes(op="placeholder") if isinstance(model, torch.fx.GraphModule) else ()
    examples = (node.meta.get("val") for node in nodes)
    size = next((one.shape[0] for one in examples if isinstance(one, Tensor) and one.ndim), None)
    return size if isinstance(size, int) else None
