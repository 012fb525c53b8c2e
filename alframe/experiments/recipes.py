"""Builds a part from its constructor, handing it only what it asks for by name."""

import inspect
from collections.abc import Callable
from functools import lru_cache, partial
from pkgutil import resolve_name
from typing import Any

from alframe.errors import InputError

Recipe = Callable[..., Any]
"""A class, or a `functools.partial` of one that holds the user's settings."""
_signature = lru_cache(inspect.signature)  # every replicate builds its parts anew


def unpack(recipe: Recipe) -> tuple[Callable[..., Any], dict[str, Any]]:
    """What `recipe` calls, and with which settings."""
    return (recipe.func, recipe.keywords) if isinstance(recipe, partial) else (recipe, {})


def unset(recipe: Recipe) -> set[str]:
    """The arguments that `recipe` names, and that its settings leave open or set to None."""
    target, settings = unpack(recipe)
    return {name for name in _signature(target).parameters if settings.get(name) is None}


def build(recipe: Recipe, kind: type, **offers: Any) -> Any:
    """Call `recipe` with those `offers` that it leaves unset, and check that it makes a `kind`."""
    target, settings = unpack(recipe)
    name = getattr(target, "__name__", repr(target))
    if inspect.isabstract(target):
        raise InputError(f"{name} must define {', '.join(sorted(target.__abstractmethods__))}")  # type: ignore[attr-defined]
    signature = _signature(target)
    arguments = settings | {key: offers[key] for key in unset(recipe) & offers.keys()}
    try:
        signature.bind(**arguments)
    except TypeError as error:
        names = ", ".join(signature.parameters) or "no arguments"
        raise InputError(f"{name} does not fit this experiment: {error} (it takes {names})") from error
    part = target(**arguments)
    if not isinstance(part, kind):
        raise InputError(f"{name} must be a subclass of {kind.__name__}")
    return part


def locate(name: str | None, key: str) -> Any:
    """The function or class with the dotted `name`, if the config's `key` gives one."""
    try:
        return None if name is None else resolve_name(str(name))
    except Exception as error:  # a user's module may raise anything as it loads
        raise InputError(f"{key} must name a function or a class, as in mine.name: {error}") from error
