"""`alframe KEY=VALUE ...`: the Hydra entry point."""

import os
import re
import shlex
import sys
import uuid
from importlib import resources
from itertools import pairwise
from pathlib import Path
from typing import Any
from unittest.mock import patch

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from alframe.errors import InputError

PARTS = ("strategy", "estimator", "oracle")
CRASH, MISTAKE, INTERRUPTED = 1, 2, 130


class OutputFolder(Callback):
    """Notes the folder at the start, since Hydra calls nothing at the end of a sweep that breaks off."""

    path: Path | None = None
    swept: tuple[str, ...] | None = None  # the keys with several values; None outside a sweep

    def on_run_start(self, config: DictConfig, **kwargs: Any) -> None:
        OutputFolder.path, OutputFolder.swept = Path(config.hydra.run.dir), None

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        typed: Any = OmegaConf.to_container(config.hydra.overrides.task)
        filed = [f"{key}={values}" for key, values in (config.hydra.sweeper.get("params") or {}).items()]
        overrides = OverridesParser.create().parse_overrides(filed + typed)
        keys = [override.key_or_group for override in overrides if override.is_sweep_override()]
        OutputFolder.path = Path(config.hydra.sweep.dir)
        OutputFolder.swept = tuple(dict.fromkeys(keys))


def main(argv: list[str]) -> int:
    """Run the job or sweep that `argv` describes, print its table, and return the exit status."""
    launch, status = uuid.uuid4().hex, 0
    OutputFolder.path = None
    try:
        _refuse_hidden_files(argv)
        _register_classes(argv)
        _run_hydra(argv, launch)
    except (InputError, HydraException, OmegaConfBaseException, OSError) as error:
        _complain(_explain(error))
        status = MISTAKE
    except KeyboardInterrupt:
        _complain(f"interrupted{_how_to_resume(argv)}")
        status = INTERRUPTED
    except SystemExit as stop:  # after --hydra-help, or a flag that Hydra does not know
        status = int(stop.code or 0)
    finally:
        if OutputFolder.path is not None:
            failed = _report(OutputFolder.path, launch, OutputFolder.swept or ())
            status = status or failed
    return status


def _run_hydra(argv: list[str], launch: str) -> None:
    @hydra.main(config_path="pkg://alframe.conf", config_name="config", version_base="1.3")
    def job(config: DictConfig) -> None:
        from alframe.experiments.jobs import run_job  # so that a misspelt key need not wait for torch

        run_job(config, launch)

    # Hydra reads only sys.argv, and without this variable it prints an error its own way and exits.
    with patch.object(sys, "argv", ["alframe", *argv]), patch.dict(os.environ, HYDRA_FULL_ERROR="1"):
        try:
            job()
        except RuntimeError as error:
            if '"srun"' in str(error):
                raise InputError("Slurm is not on this machine: try hydra/launcher=submitit_local") from error
            raise


def _register_classes(argv: list[str]) -> None:
    """Let `strategy=module.Class` name a class, as `strategy=herding` names a file."""
    for group, _, names in (argument.partition("=") for argument in argv):
        for name in re.findall(r"\w+(?:\.\w+)+", names) if group in PARTS else []:
            if not name.endswith(".yaml"):
                ConfigStore.instance().store(name, {"_target_": name}, group)


def _refuse_hidden_files(argv: list[str]) -> None:
    """Hydra would silently prefer a built-in to the user's file of the same name."""
    words = [word for argument in argv for word in argument.split("=", 1)]
    for flag, folder in pairwise(words):
        for path in Path(folder).glob("*/*.yaml") if flag in ("--config-dir", "-cd") else []:
            if (resources.files("alframe.conf") / path.parent.name / path.name).is_file():
                raise InputError(f"{path} is named like a built-in, which would hide it: rename it")


def _report(folder: Path, launch: str, swept: tuple[str, ...]) -> int:
    from alframe.experiments.report import find_jobs, write_report

    jobs = find_jobs(folder, launch)
    failed = [record for record in jobs.values() if record.failure]
    if len(failed) < len(jobs):
        print(f"\n{write_report(folder, jobs, swept)}\n\nResults and plot: {folder}")
    if failed and [record.failure for record in failed] == [failed[0].failure] * len(jobs):
        _complain(failed[0].failure)
    else:
        for record in failed:
            setting = " ".join(f"{key}={record.overrides.get(key)}" for key in swept)
            _complain(f"the job with {setting} failed: {record.failure}")
    return min((CRASH if record.crash else MISTAKE for record in failed), default=0)


def _explain(error: BaseException) -> str:
    """Hydra's message, as one line."""
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        if group == "hydra/launcher" and (extra := name.partition("_")[0]) in ("joblib", "submitit"):
            return f"this launcher needs an extra: pip install 'alframe[{extra}]'"
        if error.options:
            return f"unknown {group} {name!r}: choose from {', '.join(error.options)}"
    text = str(error).partition("\nConfig search path")[0].partition("\nSee https")[0]
    if found := re.match(r"Could not override '(.+?)'\.\sTo append to your config", text):
        return f"unknown key {found[1]!r}: --cfg job lists the keys, and +{found[1]}=... adds a new one"
    if found := re.match(r"Ambiguous value for argument '(.+)'", text):
        return f"{found[1]} has several values: add -m to sweep over them"
    return " ".join(text.split())


def _how_to_resume(argv: list[str]) -> str:
    if OutputFolder.path is None or OutputFolder.swept is None:
        return ""
    if not any(argument.startswith("hydra.sweep.dir=") for argument in argv):
        argv = [*argv, f"hydra.sweep.dir={OutputFolder.path}"]
    return f"; to go on without redoing finished jobs: alframe {shlex.join(argv)}"


def _complain(message: str) -> None:
    print(f"alframe: {message.rstrip()}", file=sys.stderr)
