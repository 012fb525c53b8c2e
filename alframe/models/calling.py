"""Calling a module on one batch."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from alframe.errors import InputError
from alframe.models.binding import Arguments, bindings
from alframe.models.borrowing import parameters_of, placement
from alframe.models.nested import is_text, nested_map, rows_in, tensors_in

MISFITS = (AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)


def call(model: nn.Module, batch: Any, labelled: bool = True) -> Any:
    """The model's output on `batch`, which may end with the labels if it is `labelled`."""
    like, failures = placement(model), []

    def place(tensor: Tensor) -> Tensor:
        # A copy, since a model may work in place on what is the caller's data.
        return tensor.to(like.device, like.dtype if tensor.is_floating_point() else None, copy=True)

    for args, kwargs in _with_floats(_as_exported(model, bindings(batch, parameters_of(model), labelled))):
        args, kwargs = nested_map(place, (args, kwargs))
        # Such as a batch of graphs, which moves itself.
        args = tuple(part.to(like.device) if hasattr(part, "to") else part for part in args)
        try:
            return _in_fixed_batches(model, args, kwargs)
        except (InputError, torch.OutOfMemoryError):
            raise
        except MISFITS as error:
            failures.append((error, args, kwargs))
    cause, args, kwargs = failures[0]
    given = ", ".join([*map(_describe, args), *(f"{key}={_describe(part)}" for key, part in kwargs.items())])
    takes = ", ".join(parameter.name for parameter in parameters_of(model)[:4])
    hint = ""
    if any(map(is_text, args)):
        hint = " Pass the tokenizer's output, or a pipeline as the model."
    elif any(tensor.dtype == torch.uint8 for tensor in tensors_in(args)):
        hint = " Turn bytes into floats, scaled as they were in training."
    what = " ".join(str(cause).split())[:300]
    raise InputError(
        f"the model, which takes ({takes}), failed on ({given}): {type(cause).__name__}: {what}.{hint}"
    ) from cause


def _as_exported(model: nn.Module, ways: Iterator[Arguments]) -> Iterator[Arguments]:
    """An exported model takes by keyword just those arguments that its example gave by keyword."""
    names = [parameter.name for parameter in parameters_of(model)]
    for args, kwargs in ways:
        yield args, kwargs
        given = dict(zip(names, args, strict=False)) | kwargs
        if isinstance(model, torch.fx.GraphModule) and given.keys() == set(names):
            for count in range(len(names) + 1):
                yield (
                    tuple(given[name] for name in names[:count]),
                    {name: given[name] for name in names[count:]},
                )


def _with_floats(ways: Iterator[Arguments]) -> Iterator[Arguments]:
    """A table of whole numbers holds token ids, or else measurements. Bytes would need a scale."""
    for args, kwargs in ways:
        yield args, kwargs
        match args:
            case [Tensor(ndim=2) as table] if not table.is_floating_point() and table.dtype != torch.uint8:
                yield (table.cpu().double(),), kwargs


def _in_fixed_batches(model: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """An exported model may take only as many rows as its example had, so the last call is filled up."""
    size, rows = _fixed_size(model), rows_in((args, kwargs))
    if size is None or rows is None:
        return model(*args, **kwargs)
    outputs = []
    for taken in torch.arange(rows + -rows % size, device="cpu").clamp(max=rows - 1).split(size):
        part, named = nested_map(lambda tensor: tensor[taken], (args, kwargs))  # noqa: B023
        outputs.append(model(*part, **named))
    columns = zip(*map(tensors_in, outputs), strict=True)
    return nested_map(lambda _: torch.cat(list(map(torch.atleast_1d, next(columns))))[:rows], outputs[0])


def _fixed_size(model: nn.Module) -> int | None:
    if not isinstance(model, torch.fx.GraphModule):
        return None
    examples = (node.meta.get("val") for node in model.graph.find_nodes(op="placeholder"))
    size = next(
        (example.shape[0] for example in examples if isinstance(example, Tensor) and example.ndim), None
    )
    return size if isinstance(size, int) else None


def _describe(value: Any) -> str:
    if isinstance(value, Tensor):
        return f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}"
    if isinstance(value, Mapping):
        return "a dict of " + " and ".join(map(str, value))
    return "text" if is_text(value) else type(value).__name__
