"""Saved weights, also under the keys that Lightning, `torch.compile` and the parallel wrappers give them."""

import argparse
import pickle
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import nn

from alframe.errors import InputError


def load_weights(module: nn.Module, path: str) -> None:
    """Load a `state_dict`, or a checkpoint that holds one. Its keys may all have a prefix, as "model."."""
    try:
        # A checkpoint's hyperparameters often hold these plain containers.
        with torch.serialization.safe_globals([argparse.Namespace, type(Path())]):
            saved = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{path} holds more than tensors: save model.state_dict() or checkpoint['state_dict'] alone"
        ) from error
    except (EOFError, KeyError, OSError, RuntimeError) as error:
        raise InputError(f"cannot load {path}: {str(error)[:300]}") from error
    saved = saved.get("state_dict", saved) if isinstance(saved, Mapping) else {}
    saved = {_uncompiled(key): value for key, value in saved.items()}
    own = {_uncompiled(key): key for key in module.state_dict()}
    first = next(iter(own), "")
    starts = (key.removesuffix(first) for key in saved if f".{key}".endswith(f".{first}"))
    prefixes = (
        [""] if own.keys() <= saved.keys() else [p for p in starts if all(p + key in saved for key in own)]
    )
    if len(prefixes) > 1:
        raise InputError(
            f"{path} holds such a model under {prefixes[0]!r} and {prefixes[1]!r}: save one alone"
        )
    prefix = "".join(prefixes)
    weights = {key.removeprefix(prefix): value for key, value in saved.items() if key.startswith(prefix)}
    try:
        found = module.load_state_dict(
            {own.get(key, key): value for key, value in weights.items()}, strict=False
        )
    except RuntimeError as error:
        raise InputError(f"cannot load {path}: {' '.join(str(error).split())[:300]}") from error
    if found.missing_keys or found.unexpected_keys:
        raise InputError(
            f"cannot load {path} into {type(module).__name__}: the model alone has {found.missing_keys[:3]}, "
            f"and the file alone has {found.unexpected_keys[:3]}"
        )


def _uncompiled(key: object) -> str:
    return str(key).replace("_orig_mod.", "")
