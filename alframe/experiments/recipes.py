"""Builds a part from its constructor, handing it only what it asks for by name."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from alframe.errors import InputError

Recipe = Callable[..., Any]
"""A class, or a `functools.partial` of one that holds the user's settings."""


def takes(recipe: Recipe, argument: str) -> bool:
    """Whether `recipe` names `argument`, and its settings leave that open or set it to None."""
    target, settings = opened(recipe)
    return argument in inspect.signature(target).parameters and settings.get(argument) is None


def build(recipe: Recipe, kind: type, **offers: Any) -> Any:
    """Call `recipe` with those `offers` that it takes, and check that it makes a `kind`."""
    target, settings = opened(recipe)
    name = getattr(target, "__name__", repr(target))
    if inspect.isabstract(target):
        raise InputError(f"{name} must define {', '.join(sorted(target.__abstractmethods__))}")  # type: ignore[attr-defined]
    signature = inspect.signature(target)
    arguments = settings | {key: value for key, value in offers.items() if takes(recipe, key)}
    try:
        signature.bind(**arguments)
    except TypeError as error:
        names = ", ".join(signature.parameters) or "no arguments"
        raise InputError(f"{name} does not fit this experiment: {error} (it takes {names})") from error
    part = target(**arguments)
    if not isinstance(part, kind):
        raise InputError(f"{name} must be a subclass of {kind.__name__}")
    return part


def opened(recipe: Recipe) -> tuple[Callable[..., Any], dict[str, Any]]:
    """What `recipe` calls, and with which settings."""
    return (recipe.func, recipe.keywords) if isinstance(recipe, partial) else (recipe, {})
