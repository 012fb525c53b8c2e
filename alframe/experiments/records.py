"""What a job leaves in its folder."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from alframe import __version__
from alframe.experiments.files import replacing

RESULTS, PLOT, RECORD = "results.csv", "plot.png", "job.json"


@dataclass(frozen=True)
class JobRecord:
    """Written last, so that a folder with a record holds a whole job.

    Attributes:
        launch: names the command that last ran or skipped the job; a folder may also hold older ones.
        overrides: the job's command line, as keys and values.
        files: when each of the user's files that it read was last changed.
        mistake: the one line that says what the user got wrong.
        crash: the traceback of any other failure.
    """

    launch: str
    overrides: dict[str, str]
    config: dict[str, Any] = field(default_factory=dict)
    files: dict[str, int] = field(default_factory=dict)
    mistake: str = ""
    crash: str = ""
    version: str = __version__

    @property
    def failure(self) -> str:
        return self.mistake or self.crash

    def write(self, folder: Path) -> None:
        with replacing(folder / RECORD) as path:
            path.write_text(json.dumps(asdict(self), indent=2))

    @classmethod
    def read(cls, folder: Path) -> "JobRecord":
        return cls(**json.loads((folder / RECORD).read_text()))

    @staticmethod
    def forget(folder: Path) -> None:
        (folder / RECORD).unlink(missing_ok=True)

    def is_finished_in(self, folder: Path) -> bool:
        """Whether `folder` holds the results of this very job."""
        if not (folder / RECORD).exists() or not (folder / RESULTS).exists():
            return False
        return replace(self.read(folder), launch=self.launch, overrides=self.overrides) == self
