"""Modules that have moved still import from their released paths."""

from importlib import import_module

import pytest

import alframe
from alframe.moved import MOVED


@pytest.mark.parametrize("path", MOVED)
def test_a_moved_module_holds_what_its_new_homes_define(path):
    module, home = import_module(f"alframe.{path}"), import_module(f"alframe.{MOVED[path][-1]}")
    defined = [name for name, one in vars(home).items() if name[0] != "_" and callable(one)]
    assert defined and all(getattr(module, name) is getattr(home, name) for name in defined)


def test_released_imports_give_todays_classes():
    from alframe.core.pool import Pool
    from alframe.core.sphere import Sphere
    from alframe.metrics.base import EventGuess, Guess
    from alframe.metrics.outputs import Outputs

    assert Pool is Outputs is alframe.Pool
    assert Sphere is alframe.core.Sphere
    assert (Guess, EventGuess) == (alframe.metrics.Guess, alframe.metrics.EventGuess)


def test_a_path_that_never_was_is_still_an_error():
    with pytest.raises(ModuleNotFoundError):
        import_module("alframe.core.pools")
