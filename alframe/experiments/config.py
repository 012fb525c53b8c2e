"""From Hydra's config to an `Experiment`. Nothing past this file sees a config object."""

import inspect
import re
import zlib
from functools import partial
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from alframe.core import Stopping
from alframe.errors import InputError
from alframe.experiments.method import Method
from alframe.experiments.problems import Problem
from alframe.experiments.problems.suite import Suite, naming
from alframe.experiments.recipes import Recipe, build, locate, unpack, unset
from alframe.experiments.runner import Experiment
from alframe.metrics import Metric
from alframe.randomness import derive_seed, seeded

SETTINGS = ("budget", "replicates", "seed", "checkpoints", "level")
PARTS = ("problem", "strategy", "estimator", "oracle")
_DEFAULT_CLASSES = {"strategy": "alframe.strategies.BalancedHerding"}  # for settings with no class named


def make_experiments(config: dict[str, Any], name: str, overridden: set[str]) -> dict[str, Experiment]:
    """The experiments that a resolved `config` describes: one for each pool of a suite, or one with no name.

    Any other top-level key with a `_target_`, such as `model`, is a recipe that the problem may ask for.

    Args:
        name: of the file chosen in group `strategy`.
        overridden: the keys set on the command line.
    """
    if "strategy._target_" in overridden:
        name = str(config["strategy"]["_target_"])
    others = [key for key, node in config.items() if isinstance(node, dict) and "_target_" in node]
    settings: dict[str, Any] = {key: config[key] for key in SETTINGS}
    settings["stopping"] = build(partial(Stopping, **_group(config, "stopping")), Stopping)
    with seeded(derive_seed(config["seed"])):  # for the initial weights of any module that is built here
        recipes = {key: _recipe(config, key, overridden) for key in dict.fromkeys([*PARTS, *others])}
        problem, strategy, estimator, oracle = (recipes.pop(group) for group in PARTS)
        if problem is None:
            raise InputError("an experiment needs a problem._target_")
        method = Method(None if name == "default" else name, strategy, estimator, config["batch_size"])
        made = _problem(problem, config, recipes, overridden)
        if isinstance(made, Problem):
            return {"": Experiment(made, method, oracle, **settings)}
        if settings["stopping"]:
            raise InputError(
                "a suite compares strategies at fixed budgets: for stopping, use experiment=pool"
            )
        experiments = {}
        for pool, one in made.items():
            # Pools of one size would otherwise share their random rows, and so their luck.
            settings["seed"] = derive_seed(config["seed"], zlib.crc32(pool.encode()))
            with naming(pool):
                experiments[pool] = Experiment(one, method, oracle, **settings)
        return experiments


def unused_part(config: dict[str, Any], key: str, added: bool = True) -> tuple[dict[str, Any], str] | None:
    """The node of `config` that has no use for the dotted `key`, and the name that it does not take.

    A class says what it takes by its constructor. Any other node takes what it has, or what is `added`.
    """
    node: Any = config
    for name in key.split("."):
        if not isinstance(node, dict) or name.startswith("_"):
            break
        if "_target_" in node:
            if not _constructor_takes(node["_target_"] or _DEFAULT_CLASSES.get(key.partition(".")[0]), name):
                return node, name
        elif name not in node and not added:
            return node, name
        node = node.get(name)
    return None


def _constructor_takes(target: str | None, name: str) -> bool:
    if target is None:
        return False
    try:
        inspect.signature(locate(target, "_target_")).bind_partial(**{name: None})
    except TypeError:
        return False
    except ValueError:  # it does not load, which its own job will say
        pass
    return True


def _problem(
    recipe: Recipe, config: dict[str, Any], recipes: dict[str, Any], overridden: set[str]
) -> Problem | Suite:
    offers = {key: config[key] for key in ("metric", "device", "seed") if key in config}
    if "problem._target_" in overridden and (ignored := overridden & {"metric", "device"} - unset(recipe)):
        raise InputError(f"{min(ignored)} is set, so the problem's constructor must take it")
    metric = unpack(recipe)[1].get("metric") or offers.get("metric")
    if isinstance(metric, str) and re.fullmatch(r"\w+(\.\w+)+", metric):  # a user's class or function
        own = locate(metric, "metric")
        recipe = partial(recipe, metric=build(own, Metric) if isinstance(own, type) else own)
    return build(recipe, Suite if unpack(recipe)[0] is Suite else Problem, **offers | recipes)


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
    if node.get("_target_") is None and len(node) > 1:
        node = node | {"_target_": _DEFAULT_CLASSES.get(group)}
    if node.get("_target_") is None:
        if settings := [key for key in node if key != "_target_"]:
            raise InputError(f"{group}.{settings[0]} is set, so name the {group} too, as in {group}=NAME")
        return None
    try:
        return instantiate(node, _partial_=True, _convert_="all")
    except InstantiationException as error:
        cause: BaseException = error
        while cause.__cause__ is not None:
            cause = cause.__cause__
        raise InputError(f"cannot load the {group}, {node['_target_']}: {cause}") from error
