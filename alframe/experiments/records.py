"""What a job leaves in its folder."""

import json
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from alframe import __version__
from alframe.atomic import write_whole
from alframe.errors import InputError

RESULTS, SUMMARY, RECORD, BASELINES = "results.csv", "summary.csv", "job.json", ".baselines"
REPORT_KEYS = ("resume", "objective", "reference")
"""The keys that leave a job's results as they were."""


@dataclass(frozen=True)
class JobRecord:
    """Written when a job starts, and again when it ends.

    Attributes:
        launch: names the command that last ran or skipped the job; a folder may also hold older ones.
        overrides: the job's command line, as keys and values.
        number: its place in the sweep.
        mistake: the one line that says what the user got wrong.
        crash: the traceback of any other failure.
        cut_off: whether it started and has not ended.
    """

    launch: str
    overrides: dict[str, str]
    number: int = 0
    config: dict[str, Any] = field(default_factory=dict)
    mistake: str = ""
    crash: str = ""
    cut_off: bool = False
    version: str = __version__

    @property
    def failure(self) -> str:
        return (
            self.mistake
            or self.crash
            or ("it was killed, perhaps for want of memory" if self.cut_off else "")
        )

    @property
    def settings(self) -> dict[str, Any]:
        """All of the config that its results depend on."""
        return {key: value for key, value in self.config.items() if key not in REPORT_KEYS}

    def write(self, folder: Path) -> None:
        write_whole(folder / RECORD, json.dumps(asdict(self), indent=2))

    @classmethod
    def read(cls, folder: Path) -> "JobRecord | None":
        """None if there is none, or another program or release wrote it."""
        try:
            record = cls(**json.loads((folder / RECORD).read_text()))
        except (FileNotFoundError, TypeError, ValueError):
            return None
        return record if record.version == __version__ else None

    def is_finished_in(self, folder: Path) -> bool:
        """Whether `folder` holds the results of a job with these settings."""
        old = self.read(folder)
        return bool(old and not old.failure and old.settings == self.settings and (folder / RESULTS).exists())


Jobs = dict[Path, JobRecord]


def find_jobs(folder: Path, launch: str) -> Jobs:
    """The jobs under `folder` that this launch started or skipped, in the order of their numbers."""
    records = ((path.parent, JobRecord.read(path.parent)) for path in folder.rglob(RECORD))
    jobs = [(path, record) for path, record in records if record and record.launch == launch]
    return dict(sorted(jobs, key=lambda job: job[1].number))


def prepare_sweep(folder: Path, resume: bool) -> None:
    """Nothing tells whether the code and the data are still those of old results, so the user must say."""
    if resume:
        return
    if any(path.with_name(RESULTS).exists() for path in folder.rglob(RECORD)):
        raise InputError(
            f"{folder} holds results already: choose another hydra.sweep.dir, "
            "or add resume=true to keep its finished jobs, if your code and data have not changed"
        )
    shutil.rmtree(folder / BASELINES, ignore_errors=True)
