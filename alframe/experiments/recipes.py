"""Builds a part from its constructor, handing it only what it asks for by name."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from alframe.errors import InputError

Recipe = Callable[..., Any]
"""A class, or a `functools.partial` of one that holds the user's settings."""


def build(recipe: Recipe, kind: type, **offers: Any) -> Any:
    """Call `recipe` with those `offers` that its signature names and its settings leave open."""
    target, settings = (recipe.func, recipe.keywords) if isinstance(recipe, partial) else (recipe, {})
    name = getattr(target, "__name__", repr(target))
    if inspect.isabstract(target):
        raise InputError(f"{name} must define {', '.join(sorted(target.__abstractmethods__))}")  # type: ignore[attr-defined]
    signature = inspect.signature(target)
    arguments = {key: value for key, value in offers.items() if key in signature.parameters} | settings
    try:
        signature.bind(**arguments)
    except TypeError as error:
        takes = ", ".join(signature.parameters) or "no arguments"
        raise InputError(f"{name} does not fit this experiment: {error} (it takes {takes})") from error
    part = target(**arguments)
    if not isinstance(part, kind):
        raise InputError(f"{name} must be a subclass of {kind.__name__}")
    return part
