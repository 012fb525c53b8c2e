"""Builds the model and the data sets that a user's config names."""

from typing import Any

from torch import nn

from alframe.errors import InputError
from alframe.experiments.recipes import Recipe, build
from alframe.models.lightning import loader_of
from alframe.randomness import derive_seed, seeded


def make_model(recipe: Recipe | None, seed: int) -> Any:
    """`seed` fixes its initial weights."""
    model = _made(recipe, "model", seed)
    if not isinstance(model, nn.Module) and not hasattr(model, "fit"):
        raise InputError(f"model._target_ must make a torch module, not {type(model).__name__}")
    return model


def make_data(recipe: Recipe | None, key: str, seed: int) -> Any:
    """Every data set gets the same `seed`, so two targets that each call `random_split` split alike."""
    data = _made(recipe, key, seed)
    with seeded(derive_seed(seed)):
        data = loader_of(data, (key,))
    if isinstance(data, tuple | dict | str | nn.Module) or not (
        hasattr(data, "__getitem__") or hasattr(data, "__iter__")
    ):
        raise InputError(f"{key}._target_ must make one Dataset of (input, label), not {type(data).__name__}")
    return data


def _made(recipe: Recipe | None, key: str, seed: int) -> Any:
    if recipe is None:
        raise InputError(f"this experiment needs {key}._target_=...")
    try:
        with seeded(derive_seed(seed)):
            return build(recipe, object)
    except (OSError, RuntimeError) as error:  # as torchvision raises for missing files
        raise InputError(f"{key}._target_ failed: {error}") from error
