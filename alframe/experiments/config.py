"""From Hydra's config to an `Experiment`. Nothing past this file sees a config object."""

import re
from functools import partial
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from alframe.core import Stopping
from alframe.errors import InputError
from alframe.experiments.method import Method
from alframe.experiments.problems import Problem
from alframe.experiments.recipes import Recipe, build, opened, takes
from alframe.experiments.runner import Experiment
from alframe.metrics import Metric
from alframe.randomness import derive_seed, seeded

SETTINGS = ("budget", "replicates", "seed", "checkpoints", "level")
PARTS = ("problem", "strategy", "estimator", "oracle")
METHOD_GROUPS = ("strategy", "estimator", "batch_size")
"""The keys that change the method, and leave the random baseline as it was."""


def make_experiment(config: dict[str, Any], name: str, overridden: set[str]) -> Experiment:
    """The experiment that a resolved `config` describes.

    Any other top-level key with a `_target_`, such as `model`, is a recipe that the problem may ask for.

    Args:
        name: of the file chosen in group `strategy`.
        overridden: the keys set on the command line.
    """
    if "strategy._target_" in overridden:
        name = str(config["strategy"]["_target_"])
    others = [key for key, node in config.items() if isinstance(node, dict) and "_target_" in node]
    settings = {key: config[key] for key in SETTINGS}
    settings["stopping"] = build(partial(Stopping, **_group(config, "stopping")), Stopping)
    with seeded(derive_seed(config["seed"])):  # for the initial weights of any module that is built here
        recipes = {key: _recipe(config, key, overridden) for key in dict.fromkeys([*PARTS, *others])}
        problem, strategy, estimator, oracle = (recipes.pop(group) for group in PARTS)
        if problem is None:
            raise InputError("an experiment needs a problem._target_")
        method = Method(None if name == "default" else name, strategy, estimator, config["batch_size"])
        return Experiment(_problem(problem, config, recipes, overridden), method, oracle, **settings)


def _problem(
    recipe: Recipe, config: dict[str, Any], recipes: dict[str, Any], overridden: set[str]
) -> Problem:
    offers = {key: config[key] for key in ("metric", "device", "seed") if key in config}
    if "problem._target_" in overridden:
        for key in overridden & {"metric", "device"}:
            if not takes(recipe, key):
                raise InputError(f"{key} is set, so the problem's constructor must take it")
    metric = opened(recipe)[1].get("metric") or offers.get("metric")
    if isinstance(metric, str) and re.fullmatch(r"\w+(\.\w+)+", metric):  # a user's class or function
        own = opened(_load({"_target_": metric}, "metric"))[0]
        recipe = partial(recipe, metric=build(own, Metric) if isinstance(own, type) else own)
    return build(recipe, Problem, **offers | recipes)


def _group(config: dict[str, Any], group: str) -> dict[str, Any]:
    if not isinstance(config.get(group), dict):
        raise InputError(f"{group} is a group of keys: set one as {group}.KEY=VALUE")
    return config[group]


def _recipe(config: dict[str, Any], group: str, overridden: set[str]) -> Recipe | None:
    node = _group(config, group)
    if f"{group}._target_" in overridden:
        # Hydra keeps the keys of the class that was replaced.
        kept = {key.split(".")[1] for key in overridden if key.startswith(f"{group}.")}
        node = {key: value for key, value in node.items() if key in kept}
    if group == "strategy" and node.get("_target_") is None and len(node) > 1:
        node = node | {"_target_": "alframe.strategies.BalancedHerding"}  # as in +strategy.spread=predicted
    if node.get("_target_") is None:
        if settings := [key for key in node if key != "_target_"]:
            raise InputError(f"{group}.{settings[0]} is set, so name the {group} too, as in {group}=NAME")
        return None
    return _load(node, group)


def _load(node: dict[str, Any], group: str) -> Recipe:
    try:
        return instantiate(node, _partial_=True, _convert_="all")
    except InstantiationException as error:
        cause: BaseException = error
        while cause.__cause__ is not None:
            cause = cause.__cause__
        raise InputError(f"cannot load the {group}, {node['_target_']}: {cause}") from error
