"""From Hydra's config to an `Experiment`. Nothing past this file sees a config object."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from alframe.errors import InputError
from alframe.experiments.problems.base import Problem
from alframe.experiments.recipes import Recipe, build
from alframe.experiments.runner import Experiment

SETTINGS = ("budget", "replicates", "seed", "checkpoints", "batch_size", "level")


def make_experiment(config: dict[str, Any], name: str, overridden: set[str]) -> Experiment:
    """The experiment that a resolved `config` describes.

    Args:
        name: of the file chosen in group `strategy`.
        overridden: the keys set on the command line.
    """
    if "strategy._target_" in overridden:
        name = str(config["strategy"]["_target_"])
    problem, strategy, estimator, oracle = (
        _recipe(config[group], group, overridden) for group in ("problem", "strategy", "estimator", "oracle")
    )
    if problem is None or strategy is None:
        raise InputError("an experiment needs a problem._target_ and a strategy._target_")
    settings = {key: config[key] for key in SETTINGS}
    return Experiment(build(problem, Problem), name, strategy, estimator, oracle, **settings)


def _recipe(node: Any, group: str, overridden: set[str]) -> Recipe | None:
    if not isinstance(node, dict):
        raise InputError(f"{group} is a group of keys: set one as {group}.KEY=VALUE")
    if f"{group}._target_" in overridden:
        # Hydra keeps the keys of the class that was replaced.
        kept = {key.split(".")[1] for key in overridden if key.startswith(f"{group}.")}
        node = {key: value for key, value in node.items() if key in kept}
    if node.get("_target_") is None:
        if settings := [key for key in node if key != "_target_"]:
            raise InputError(f"{group}.{settings[0]} is set, so name the {group} too, as in {group}=NAME")
        return None
    with _unwrapped():
        return instantiate(node, _partial_=True, _convert_="all")


@contextmanager
def _unwrapped() -> Iterator[None]:
    """Say in one line why Hydra could not load a class, or make an object that a part holds."""
    try:
        yield
    except InstantiationException as error:
        cause: BaseException = error
        while cause.__cause__ is not None:
            cause = cause.__cause__
        what = str(error).partition("\n")[0].partition(", set env var")[0].rstrip(":")
        raise InputError(what if cause is error else f"{what}: {cause}") from error
