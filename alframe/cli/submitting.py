"""Hydra's submitit launcher gives up at the first lost job, while the others still run."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from omegaconf import DictConfig

from alframe.errors import InputError


class LaunchError(Exception):
    """The launcher lost or refused a job, outside the job's own code."""


@contextmanager
def waiting_for_all(launcher: DictConfig) -> Iterator[None]:
    """After a lost job, wait for the rest and raise `LaunchError`. Other launchers are left alone."""
    if "submitit_folder" not in launcher:
        yield
        return
    from submitit import SlurmJob
    from submitit.core.utils import FailedSubmissionError, JobPaths, UncompletedJobError

    on_slurm, folder = launcher._target_.endswith("SlurmLauncher"), launcher.submitit_folder
    if on_slurm and shutil.which("srun") is None:
        raise InputError("Slurm is not on this machine: try hydra/launcher=submitit_local")

    def submitted() -> set[str]:
        pickles = JobPaths.get_first_id_independent_folder(folder).rglob("*_submitted.pkl")
        return {path.name.removesuffix("_submitted.pkl") for path in pickles}

    earlier = submitted()
    try:
        yield
    except (FailedSubmissionError, UncompletedJobError) as error:
        for job in submitted() - earlier:
            if on_slurm:
                SlurmJob(folder, job).wait()
            else:
                with suppress(ChildProcessError):  # it has ended
                    os.waitpid(int(job), 0)  # a local job's id is that of its process
        raise LaunchError(str(error).strip().partition("\n")[0]) from error
