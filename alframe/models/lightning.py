"""Lightning's modules and DataModules, known by their hooks so that Lightning need not be installed."""

import inspect
from collections.abc import Callable
from typing import Any

from torch import nn
from torch.utils.data import DataLoader

from alframe.errors import InputError

BATCH_HOOKS = ("on_before_batch_transfer", "on_after_batch_transfer")


def defines(owner: Any, hook: str) -> bool:
    """Whether the hook is the user's own, and not Lightning's default."""
    method = getattr(owner, hook, None)
    home = getattr(method, "__module__", "").partition(".")[0]
    return callable(method) and home not in ("lightning", "pytorch_lightning")


def step_of(model: nn.Module) -> Callable[[Any], Any] | None:
    """The module's own `predict_step`, as a function of a batch."""
    if not defines(model, "predict_step"):
        return None
    step: Any = model.predict_step
    indices = [0] * min(2, len(inspect.signature(step).parameters) - 1)  # of the batch and of the loader
    return lambda batch: step(batch, *indices)


def prepared(model: nn.Module, batch: Any) -> Any:
    """The batch after the module's own hooks, which often normalise it."""
    for hook in BATCH_HOOKS:
        batch = getattr(model, hook)(batch, 0) if defines(model, hook) else batch
    return batch


def loader_of(data: Any, splits: tuple[str, ...] = ("predict", "test")) -> Any:
    """Of a DataModule, the loader of the first of `splits` that it has. Other data stays as it is."""
    if not (hasattr(data, "prepare_data") and hasattr(data, "setup")):
        return data
    split = next((split for split in splits if defines(data, f"{split}_dataloader")), None)
    if split is None:
        raise InputError(f"the DataModule has no {splits[-1]}_dataloader: pass the loader that you mean")
    if hooks := [hook for hook in BATCH_HOOKS if defines(data, hook)]:
        raise InputError(
            f"the DataModule's {hooks[0]} would be skipped: pass its {split}_dataloader(), "
            "and call the hook in forward="
        )
    # Once only, since a second `setup` may split the rows anew.
    stage, done = "fit" if split == "train" else split, vars(data).setdefault("_alframe_stages", set())
    if stage not in done:
        data.prepare_data()
        data.setup(stage)
        done.add(stage)
    loader = getattr(data, f"{split}_dataloader")()
    if not isinstance(loader, DataLoader):
        raise InputError(f"{split}_dataloader gives a {type(loader).__name__}: pass one DataLoader")
    return loader
