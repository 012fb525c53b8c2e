"""Runs a user's torch module over their data and keeps the outputs, in the data's own order."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset, IterableDataset, RandomSampler, SequentialSampler
from tqdm.auto import tqdm

from alframe.errors import InputError, check_whole, choose
from alframe.tensors import as_tensor

LABEL_KEYS = {"label", "labels", "target", "targets", "y"}


def run_module(
    model: nn.Module,
    data: Any,
    layer: str | nn.Module | None,
    batch_size: int,
    device: str | torch.device | None,
    outputs: str | None,
) -> dict[str, Any]:
    """The arguments of the `Pool` that `model` makes of `data`."""
    if outputs is not None:
        choose(dict.fromkeys(["logits", "probs", "predictions"]), outputs, "kind of outputs")
    batches = _batches(data, check_whole(batch_size, "batch_size"))
    scores: list[Tensor] = []
    features: list[Tensor] = []
    with ExitStack() as stack:
        stack.enter_context(_borrowed(model, device))
        if layer is not None:
            hook = _layer(model, layer).register_forward_hook(
                lambda _, __, out: features.append(_pooled(out))
            )
            stack.callback(hook.remove)
        for batch in tqdm(batches, desc="predicting", unit="batch", delay=1):
            scores.append(_first_tensor(_forward(model, batch)).to("cpu", copy=True))
            if layer is not None and len(features) != len(scores):
                raise InputError(f"layer {layer!r} must run exactly once in the model's forward pass")
    if not scores:
        raise InputError("the pool is empty")
    if scores[-1].ndim < scores[0].ndim:  # a model that squeezes its output, on a last batch of one row
        scores[-1] = scores[-1][None]
    table = torch.cat(scores)
    return {outputs or _kind(table): table, "features": torch.cat(features) if features else None}


@contextmanager
def _borrowed(model: nn.Module, device: str | torch.device | None) -> Iterator[None]:
    """Put the model in evaluation mode on `device`, then leave it and the global seed as they were."""
    modes = {module: module.training for module in model.modules()}
    home = _placement(model).device
    try:
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            (model if device is None else model.to(device)).eval()
            yield
    finally:
        if device is not None:
            model.to(home)
        for module, training in modes.items():
            module.training = training


def _placement(model: nn.Module) -> Tensor:
    """A tensor with the device and float type that the model expects."""
    weights = (tensor for tensor in chain(model.parameters(), model.buffers()) if tensor.is_floating_point())
    return next(weights, torch.empty(0))


def _batches(data: Any, batch_size: int) -> Iterable[Any]:
    if isinstance(data, DataLoader):
        return data if isinstance(data.dataset, IterableDataset) else _in_order(data, batch_size)
    if isinstance(data, tuple):
        raise InputError("data is a tuple: pass the inputs alone, or a TensorDataset")
    if isinstance(data, Mapping):
        columns = [as_tensor(column, str(key)).split(batch_size) for key, column in data.items()]
        return [dict(zip(data, parts, strict=True)) for parts in zip(*columns, strict=True)]
    if isinstance(data, Tensor) or hasattr(data, "__array__"):
        return as_tensor(data, "data").split(batch_size) if len(data) else []
    if isinstance(data, list) and data and isinstance(data[0], list):
        return as_tensor(data, "data").split(batch_size)
    if isinstance(data, Dataset) or hasattr(data, "__getitem__"):
        return DataLoader(data, batch_size)
    raise InputError(f"data must be a Dataset, a DataLoader or a tensor, not {type(data).__name__}")


def _in_order(loader: DataLoader[Any], batch_size: int) -> DataLoader[Any]:
    """The same loader, without shuffling or a dropped last batch."""
    sampler = getattr(loader.batch_sampler, "sampler", loader.sampler)
    size = len(loader.dataset)  # type: ignore[arg-type]
    if not isinstance(sampler, SequentialSampler | RandomSampler) or len(sampler) != size:
        raise InputError(
            f"the loader's {type(sampler).__name__} may skip or repeat rows: pass its dataset or a Subset"
        )
    return DataLoader(
        loader.dataset,
        None if loader.batch_sampler is None else loader.batch_size or batch_size,
        collate_fn=loader.collate_fn,
        num_workers=loader.num_workers,
        worker_init_fn=loader.worker_init_fn,
    )


def _forward(model: nn.Module, batch: Any) -> Any:
    like = _placement(model)

    def place(value: Any) -> Any:
        if not isinstance(value, Tensor):
            return value
        # A copy, since a model may work in place on what is the caller's data.
        return value.to(like.device, like.dtype if value.is_floating_point() else None, copy=True)

    if isinstance(batch, tuple | list) and not isinstance(batch[0], str):
        batch = batch[0]
    if not isinstance(batch, Mapping):
        return model(place(batch))
    inputs = {key: place(value) for key, value in batch.items() if key not in LABEL_KEYS}
    parameters = inspect.signature(model.forward).parameters
    if named := {key: value for key, value in inputs.items() if key in parameters}:
        return model(**named)
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return model(**inputs)
    tensors = [value for value in inputs.values() if isinstance(value, Tensor)]
    return model(tensors[0] if len(tensors) == 1 else inputs)


def _layer(model: nn.Module, layer: str | nn.Module) -> nn.Module:
    if isinstance(layer, nn.Module):
        return layer
    try:
        return model.get_submodule(layer)
    except AttributeError as error:
        names = ", ".join(name for name, _ in model.named_children())
        raise InputError(f"the model has no layer {layer!r}; its top layers are: {names}") from error


def _first_tensor(output: Any) -> Tensor:
    if hasattr(output, "logits"):
        output = output.logits
    elif isinstance(output, Mapping):
        output = output.get("logits", next(iter(output.values())))
    elif isinstance(output, tuple | list):
        output = output[0]
    if not isinstance(output, Tensor):
        raise InputError(
            f"the model must return a tensor or an object with .logits, not {type(output).__name__}"
        )
    return torch.atleast_1d(output)


def _pooled(output: Any) -> Tensor:
    """One vector a row: sequences (B, T, D) are averaged over T, and maps (B, C, H, W) over H and W."""
    values = _first_tensor(output).float()
    if values.ndim > 2:
        values = values.mean(1) if values.ndim == 3 else values.flatten(2).mean(2)
    return values.to("cpu", copy=True)


def _kind(table: Tensor) -> str:
    if table.numel() == len(table):
        # One number a row is taken at face value; a binary classifier says outputs="logits" or "probs".
        return "predictions"
    normalised = (table >= 0).all() and ((table.float().sum(1) - 1).abs() < 0.02).all()
    return "probs" if normalised else "logits"
