"""Runs Hydra: guards a sweep's folder, and sees the sweep through when a worker is killed."""

import os
import sys
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import hydra
from filelock import FileLock, Timeout
from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from alframe.cli.overrides import CommandLine
from alframe.cli.submitting import LaunchError, waiting_for_all
from alframe.cli.swept import check_reference, check_shared_keys, shared_keys, swept_values
from alframe.errors import InputError
from alframe.experiments.records import Jobs, find_jobs, prepare_sweep


@dataclass
class Launch:
    """One command, and what its `Watcher` learns as Hydra runs it.

    Attributes:
        swept: the keys with several values; None outside a sweep.
        grid: whether the sweeper gives the same jobs each time that it is run.
        table: the sweep's, once its report is written.
        resources: what lasts until Hydra is done.
    """

    command: CommandLine
    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    folder: Path | None = None
    swept: tuple[str, ...] | None = None
    grid: bool = False
    table: str = ""
    resources: ExitStack = field(default_factory=ExitStack)

    @property
    def jobs(self) -> Jobs:
        return {} if self.folder is None else find_jobs(self.folder, self.name)

    def in_same_folder(self) -> CommandLine:
        return self.command.with_value("hydra.sweep.dir", str(self.folder))

    def report(self) -> str:
        """Write the report of a sweep's finished jobs, and return its table."""
        finished = {folder: job for folder, job in self.jobs.items() if not job.failure}
        if self.folder and self.swept is not None and finished and not self.table:
            from alframe.experiments.report import write_report

            reference = next(iter(finished.values())).config.get("reference")
            # A sweeper may also vary keys that no config names, as Optuna's custom search space does.
            keys = Counter(
                key for key, _ in {pair for job in finished.values() for pair in job.overrides.items()}
            )
            varied = sorted(key for key, values in keys.items() if values > 1 and key not in self.swept)
            self.table = write_report(self.folder, finished, [*self.swept, *varied], reference)
        return self.table

    def run(self) -> None:
        """Run every job.

        When one worker dies, joblib kills them all. Each job that was cut off then gets one more try, alone,
        which tells the culprit from the rest and leaves it all the memory. The jobs not yet started follow.
        """
        started: set[int] = set()
        deaths_between_jobs = 0
        with self.resources:
            while not self._run_jobs(lambda number: number not in started):
                new = [job for job in self.jobs.values() if job.number not in started]
                if (deaths_between_jobs := 0 if new else deaths_between_jobs + 1) > 1 or not self.grid:
                    raise LaunchError("a worker was killed, and the sweep cannot go on")
                print("alframe: a worker was killed; its jobs are tried again alone", file=sys.stderr)
                for job in new:
                    started.add(job.number)
                    if job.cut_off:
                        self._run_jobs(job.number.__eq__)

    def _run_jobs(self, wanted: Callable[[int], bool]) -> bool:
        """Run the jobs whose numbers are `wanted`. False if a worker of joblib's died."""
        name, shared = self.name, shared_keys(self.command)

        @hydra.main(config_path="pkg://alframe.conf", config_name="config", version_base="1.3")
        def job(config: DictConfig) -> float | None:
            about: Any = HydraConfig.get().job
            if not wanted(number := about.get("num", 0)):
                return None
            from alframe.experiments.jobs import run_job  # so that a misspelt key need not wait for torch

            return run_job(config, name, number, shared)

        command = (self.in_same_folder() if self.folder else self.command).forcing(shared)
        # Hydra ends with the first callback, so as the last one this reports before the user's are called.
        watcher = f"+hydra.callbacks.alframe._target_={__name__}.Watcher"
        Watcher.launch, self.table = self, ""
        try:
            with _as_command(replace(command, overrides=(*command.overrides, watcher))):
                job()
        except BrokenProcessPool:
            return False
        except _Refusal as refusal:
            raise refusal.args[0] from None
        return True


class _Refusal(BaseException):
    """Carries an error out of a callback, where Hydra would turn an `Exception` into a warning."""


class Watcher(Callback):
    """Notes the folder at the start, since Hydra calls nothing at the end of a sweep that breaks off."""

    launch: ClassVar[Launch]

    def on_run_start(self, config: DictConfig, **kwargs: Any) -> None:
        self.launch.folder = Path(config.hydra.run.dir)

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        launch = self.launch
        if launch.folder is not None:  # this is another try
            return
        try:
            swept, folder = swept_values(config), Path(config.hydra.sweep.dir)
            check_shared_keys(launch.command, config, swept)
            check_reference(config, swept)
            folder.mkdir(parents=True, exist_ok=True)
            launch.resources.enter_context(FileLock(folder / ".lock", timeout=0))
            prepare_sweep(folder, config.get("resume") is True)
            launch.resources.enter_context(waiting_for_all(config.hydra.launcher))
        except Timeout:
            raise _Refusal(InputError(f"another sweep is running in {folder}")) from None
        except Exception as error:
            raise _Refusal(error) from None
        launch.folder, launch.swept = folder, tuple(swept)
        launch.grid = config.hydra.sweeper._target_.endswith("BasicSweeper")

    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        with suppress(InputError):  # the command meets it again, and says it in one line
            self.launch.report()


@contextmanager
def _as_command(command: CommandLine) -> Iterator[None]:
    """Hydra reads only sys.argv, and without HYDRA_FULL_ERROR it prints an error its own way and exits."""
    argv, full_error = sys.argv, os.environ.get("HYDRA_FULL_ERROR")
    sys.argv, os.environ["HYDRA_FULL_ERROR"] = ["alframe", *command.argv], "1"
    try:
        yield
    finally:
        sys.argv = argv
        if full_error is None:
            del os.environ["HYDRA_FULL_ERROR"]
        else:
            os.environ["HYDRA_FULL_ERROR"] = full_error
