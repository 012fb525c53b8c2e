"""Using a module that belongs to someone else, and leaving it as it was."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from inspect import Parameter
from itertools import chain
from types import MethodType
from typing import Any

import torch
from torch import Tensor, nn

PARALLEL = (nn.DataParallel, nn.parallel.DistributedDataParallel)


@contextmanager
def eval_mode(model: nn.Module, device: str | torch.device | None = None) -> Iterator[None]:
    """Put the model in evaluation mode on `device`, then leave it and the global seed as they were."""
    modes = {module: getattr(module, "training", False) for module in model.modules()}
    home = placement(model).device
    try:
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            _set_mode(model if device is None else model.to(device), False)
            yield
    finally:
        if device is not None:
            model.to(home)
        for module, training in modes.items():  # parents first, since `train` reaches their children
            if getattr(module, "training", False) != training:
                _set_mode(module, training)


def _set_mode(module: nn.Module, training: bool) -> None:
    """By `train`, which modules override, as LoRA's do to merge their weights."""
    try:
        module.train(training)
    except NotImplementedError:  # an exported graph keeps the mode that it was exported in
        for child in module.children():
            _set_mode(child, training)


def placement(model: nn.Module) -> Tensor:
    """A tensor with the device and float type that the model expects."""
    weights = (tensor for tensor in chain(model.parameters(), model.buffers()) if tensor.is_floating_point())
    return next(weights, torch.empty(0, device="cpu"))


def unwrapped(model: nn.Module) -> nn.Module:
    """The module inside any wrappers that hand it all their arguments, as DataParallel and compile do."""
    children, anything = list(model.children()), [Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD]
    wraps = len(children) == 1 and [parameter.kind for parameter in parameters_of(model)] == anything
    return unwrapped(children[0]) if wraps else model


def single_process(model: nn.Module) -> nn.Module:
    """The model without its parallel wrapper, which would wait for other processes or use threads."""
    wrappers = (part for part in model.modules() if isinstance(part, PARALLEL))
    return next((part.module for part in wrappers if unwrapped(part) is unwrapped(model)), model)


def parameters_of(model: nn.Module) -> list[Parameter]:
    """What the model's own `forward` takes."""
    if schema := getattr(model.forward, "schema", None):  # TorchScript has no Python signature
        return [
            Parameter(
                argument.name,
                Parameter.POSITIONAL_OR_KEYWORD,
                default=argument.default_value if argument.has_default_value() else Parameter.empty,
            )
            for argument in schema.arguments[1:]
        ]
    if inspect.ismethod(model.forward):  # bound to a stand-in, so that the cache keeps no model alive
        return _cached_parameters(MethodType(model.forward.__func__, nn.Module))
    return _parameters(model.forward)


def _parameters(forward: Callable[..., Any]) -> list[Parameter]:
    return [one for one in inspect.signature(forward).parameters.values() if one.name != "self"]


_cached_parameters = lru_cache(_parameters)  # a signature takes as long as a small model's batch
