"""What a job leaves in its folder."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from alframe import __version__
from alframe.atomic import write_whole

RESULTS, PLOT, RECORD = "results.csv", "plot.png", "job.json"


@dataclass(frozen=True)
class JobRecord:
    """Written when a job starts, and again when it ends.

    Attributes:
        launch: names the command that last ran or skipped the job; a folder may also hold older ones.
        overrides: the job's command line, as keys and values.
        number: its place in the sweep.
        files: when each of the user's files that it read was last changed.
        mistake: the one line that says what the user got wrong.
        crash: the traceback of any other failure.
        cut_off: whether it started and has not ended.
    """

    launch: str
    overrides: dict[str, str]
    number: int = 0
    config: dict[str, Any] = field(default_factory=dict)
    files: dict[str, int] = field(default_factory=dict)
    mistake: str = ""
    crash: str = ""
    cut_off: bool = False
    version: str = __version__

    @property
    def failure(self) -> str:
        return "it was killed, perhaps for want of memory" if self.cut_off else self.mistake or self.crash

    def write(self, folder: Path) -> None:
        write_whole(folder / RECORD, json.dumps(asdict(self), indent=2))

    @classmethod
    def read(cls, folder: Path) -> "JobRecord":
        return cls(**json.loads((folder / RECORD).read_text()))

    def is_finished_in(self, folder: Path) -> bool:
        """Whether `folder` holds the results of this very job."""
        if not (folder / RECORD).exists() or not (folder / RESULTS).exists():
            return False
        return (
            replace(self.read(folder), launch=self.launch, overrides=self.overrides, number=self.number)
            == self
        )


Jobs = dict[Path, JobRecord]


def find_jobs(folder: Path, launch: str) -> Jobs:
    """The jobs under `folder` that this launch started or skipped, in the order of their numbers."""
    records = ((path.parent, JobRecord.read(path.parent)) for path in folder.rglob(RECORD))
    return dict(sorted((job for job in records if job[1].launch == launch), key=lambda job: job[1].number))
