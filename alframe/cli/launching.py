"""Runs Hydra, and sees a parallel sweep through when a worker is killed."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

from alframe.cli.overrides import CommandLine
from alframe.errors import InputError
from alframe.experiments.records import find_jobs


class LaunchError(Exception):
    """The launcher lost or refused a job, outside the job's own code."""


class OutputFolder(Callback):
    """Notes the folder at the start, since Hydra calls nothing at the end of a sweep that breaks off."""

    path: Path | None = None
    swept: tuple[str, ...] | None = None  # the keys with several values; None outside a sweep
    on_slurm = False

    def on_run_start(self, config: DictConfig, **kwargs: Any) -> None:
        OutputFolder.path, OutputFolder.swept = Path(config.hydra.run.dir), None

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        typed: Any = OmegaConf.to_container(config.hydra.overrides.task)
        filed = [f"{key}={values}" for key, values in (config.hydra.sweeper.get("params") or {}).items()]
        overrides = OverridesParser.create().parse_overrides(filed + typed)
        keys = [override.key_or_group for override in overrides if override.is_sweep_override()]
        OutputFolder.path = Path(config.hydra.sweep.dir)
        OutputFolder.on_slurm = config.hydra.launcher._target_.endswith("SlurmLauncher")
        OutputFolder.swept = tuple(dict.fromkeys(keys))


def in_same_folder(command: CommandLine) -> CommandLine:
    """The command that goes on with the sweep that was started."""
    return command.with_value("hydra.sweep.dir", str(OutputFolder.path))


def launch_jobs(command: CommandLine, launch: str) -> None:
    """Run every job of `command`.

    When one worker dies, joblib kills them all. Each job that was cut off then gets one more try, alone,
    which tells the culprit from the rest and leaves it all the memory. The jobs not yet started follow.
    """
    started: set[int] = set()
    idle_deaths = 0
    while not _survives(command, launch, lambda number: number not in started):
        assert OutputFolder.path is not None
        command = in_same_folder(command)
        new = [job for job in find_jobs(OutputFolder.path, launch).values() if job.number not in started]
        if (idle_deaths := 0 if new else idle_deaths + 1) > 1:
            raise LaunchError("the workers keep dying before they start a job")
        print("alframe: a worker was killed; the jobs that it cut off are tried again alone", file=sys.stderr)
        for job in new:
            started.add(job.number)
            if job.cut_off:
                _survives(command, launch, lambda number, only=job.number: number == only)  # type: ignore[misc]


def _survives(command: CommandLine, launch: str, wanted: Callable[[int], bool]) -> bool:
    """Run the jobs whose numbers are `wanted`. False if a worker of joblib's died."""

    @hydra.main(config_path="pkg://alframe.conf", config_name="config", version_base="1.3")
    def job(config: DictConfig) -> None:
        about: Any = HydraConfig.get().job
        if wanted(number := about.get("num", 0)):
            from alframe.experiments.jobs import run_job  # so that a misspelt key need not wait for torch

            run_job(config, launch, number)

    # Hydra reads only sys.argv, and without this variable it prints an error its own way and exits.
    with patch.object(sys, "argv", ["alframe", *command.argv]), patch.dict(os.environ, HYDRA_FULL_ERROR="1"):
        try:
            with _patient_submitit():
                job()
        except BrokenProcessPool:
            return False
    return True


@contextmanager
def _patient_submitit() -> Iterator[None]:
    """Hydra's launcher gives up at the first lost job, while the others still run. Have it wait for all."""
    if find_spec("submitit") is None:
        yield
        return
    from submitit import AutoExecutor
    from submitit.core.utils import FailedSubmissionError, UncompletedJobError

    submit = AutoExecutor.map_array

    def submit_and_wait(*arguments: Any) -> Any:
        jobs = submit(*arguments)
        for job in jobs:
            job.wait()
        return jobs

    try:
        with patch.object(AutoExecutor, "map_array", submit_and_wait):
            yield
    except (FailedSubmissionError, UncompletedJobError) as error:
        raise LaunchError(str(error).strip().partition("\n")[0]) from error
    except RuntimeError as error:
        if OutputFolder.on_slurm and shutil.which("srun") is None:
            raise InputError("Slurm is not on this machine: try hydra/launcher=submitit_local") from error
        raise
