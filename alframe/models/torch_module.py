"""Runs a torch module over a user's data and keeps the outputs."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

from alframe.errors import InputError
from alframe.models.batches import count_rows, in_batches
from alframe.models.borrowing import borrowed, unwrapped
from alframe.models.calling import call
from alframe.models.layers import tapped
from alframe.models.nested import rows_in
from alframe.models.outputs import entries_of, lacks_scores, scores_key
from alframe.progress import progress


def run_module(
    model: nn.Module,
    data: Any,
    layer: str | nn.Module | None,
    batch_size: int,
    device: str | torch.device | None,
    wanted: Mapping[str, Any],
    classes: int | None = None,
) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The `wanted` entries of the model's output for every row, and the key that each was found under.

    `wanted` maps a name to a key of the output, or to None for the scores. `layer` adds "features".
    """
    keys, columns = dict(wanted), defaultdict(list)
    linear = [module for module in model.modules() if isinstance(module, nn.Linear)]
    head = linear[-1].out_features if linear else None
    if layer is not None and isinstance(model, nn.DataParallel):
        model = unwrapped(model)  # its replicas would reach the layer in any order
    with borrowed(model, device), ExitStack() as stack:
        features = [] if layer is None else stack.enter_context(tapped(model, layer))
        for batch in _with_progress(data, batch_size):
            output = call(model, batch)
            if layer is not None and lacks_scores(output):
                keys = {name: key for name, key in keys.items() if key is not None}
            keys = {
                name: scores_key(output, classes, head) if key is None else key for name, key in keys.items()
            }
            for name, key in keys.items():
                columns[name].append(_entry(output, key, rows_in(batch), flat=name == "features"))
    if features:
        columns["features"] = features
    return joined(columns, count_rows(data)), keys


def joined(columns: Mapping[str, list[Tensor]], rows: int | None) -> dict[str, Tensor]:
    """Each column's batches end to end, which must come to the data's `rows`."""
    if not columns:
        raise InputError("the pool is empty")
    tables = {}
    for name, parts in columns.items():
        if len(widths := {part.shape[1] for part in parts}) > 1:
            raise InputError(f"the model's {name} vary in width, from {min(widths)} to {max(widths)}")
        tables[name] = torch.cat(parts)
        if rows not in (None, len(tables[name])):
            raise InputError(
                f"the data has {rows:,} rows, but the model's {name} have {len(tables[name]):,}: "
                "the loader and the model must keep one row for each item"
            )
    return tables


def _with_progress(data: Any, batch_size: int) -> Iterator[Any]:
    with progress(total=count_rows(data), desc="predicting", unit="row") as bar:
        for batch in in_batches(data, batch_size):
            yield batch
            bar.update(rows_in(batch) or 0)


def _entry(output: Any, key: Any, rows: int | None, flat: bool) -> Tensor:
    """One entry of a batch's output, as (rows, columns) on the CPU."""
    entries = entries_of(output)
    if key not in entries:
        raise InputError(f"the model's output has no entry {key!r}, only {', '.join(map(repr, entries))}")
    values = torch.atleast_1d(entries[key])
    if not flat and math.prod(values.shape[1:]) != max(values.shape[1:], default=1):
        raise InputError(
            f"the model's output has shape {tuple(values.shape)}, but a pool needs one row of scores for "
            "each item, not one for each token or pixel. For an encoder's features alone, give layer= and "
            "outputs={}"
        )
    squeezed = rows == 1 and values.ndim == 1
    return values.reshape(1 if squeezed else len(values), -1).to("cpu", copy=True)
