"""What a sweep varies, and the keys that only some of its choices have."""

from itertools import product
from typing import Any

from hydra import compose
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf

from alframe.cli.overrides import CommandLine, key_of
from alframe.errors import InputError

PARTS = ("strategy", "estimator", "oracle")


def swept_values(config: DictConfig) -> dict[str, list[str]]:
    """Each key that the command or the sweeper's own config varies, with its values if they are a list."""
    typed: Any = OmegaConf.to_container(config.hydra.overrides.task)
    filed = [f"{key}={values}" for key, values in (config.hydra.sweeper.get("params") or {}).items()]
    overrides = OverridesParser.create(GlobalHydra.instance().config_loader()).parse_overrides(filed + typed)
    last = {one.key_or_group: one for one in overrides}
    return {
        key: list(one.sweep_string_iterator()) if one.is_discrete_sweep() else []
        for key, one in last.items()
        if one.is_sweep_override()
    }


def shared_keys(command: CommandLine) -> set[str]:
    """The settings of a part whose class is swept. Each goes to the jobs whose class takes it."""
    choices = [key for key in map(key_of, command.several_values) if _chooses_class(key)]
    starts = tuple("" if key == "experiment" else f"{key.removesuffix('._target_')}." for key in choices)
    keys = {key_of(override) for override in command.overrides if not override.startswith("~")} - {*choices}
    settings = {key for key in keys if "." in key and not key.startswith("hydra.")}
    return {key for key in settings if command.sweeps and key.startswith(starts)}


def check_shared_keys(command: CommandLine, config: DictConfig, swept: dict[str, list[str]]) -> None:
    """Refuse a shared key that no job would use, as when it is misspelt."""
    if not (unused := {key for key in shared_keys(command) if not _chooses_class(key)}):
        return
    from alframe.experiments.config import unused_part

    added = {key_of(override) for override in command.overrides if override.startswith("+")}
    fixed = [one for one in command.overrides if key_of(one) not in {*swept, *unused}]
    choices = [[f"{key}={value}" for value in swept[key]] for key in swept if _chooses_class(key)]
    for choice in product(*choices):
        job = CommandLine((*fixed, *choice), ())
        job = job.forcing({key for key in map(key_of, job.overrides) if key.endswith("._target_")})
        settings: Any = OmegaConf.to_container(compose(config.hydra.job.config_name, job.argv))
        unused = {key for key in unused if unused_part(settings, key, key in added)}
    if unused:
        raise InputError(f"unknown key {min(unused)!r}: no job of the sweep takes it")


def check_reference(config: DictConfig, swept: dict[str, list[str]]) -> None:
    """The report checks it too, but only once every label is spent."""
    reference, names = config.get("reference"), ["random", *swept.get("strategy", ["default"])]
    if reference and "default" not in names and str(reference).partition(" ")[0] not in names:
        raise InputError(f"unknown reference {reference!r}: choose from {', '.join(dict.fromkeys(names))}")


def _chooses_class(key: str) -> bool:
    return key in (*PARTS, "experiment") or key.endswith("._target_")
