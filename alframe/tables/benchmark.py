"""Earlier models' results on every document of a benchmark."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np

from alframe.errors import InputError
from alframe.progress import progress
from alframe.tables.harness import Log, find_logs, read_log, short
from alframe.tables.predictions import Predictions
from alframe.tables.table import as_text, listed
from alframe.wording import counted

TASK, DIGEST = "task", "doc_hash"


@dataclass(frozen=True, eq=False)
class Benchmark:
    """The logs of lm-evaluation-harness, side by side.

    Attributes:
        digests: each document's hash by its id, task after task.
        results: (documents, models).
        scores: by task, which score was read.
    """

    digests: Mapping[str, str]
    results: np.ndarray
    scores: Mapping[str, str]

    @classmethod
    def read(cls, sources: Iterable[str | PathLike[str]], wanted: Sequence[str] = ()) -> Self:
        """A folder is a model, and a task's second log there counts as another. All must agree."""
        models: dict[tuple[Path, int], dict[str, Log]] = defaultdict(dict)
        firsts: dict[str, Log] = {}
        runs: Counter[tuple[Path, str]] = Counter()
        for path in progress(find_logs(sources), "reading logs"):
            log = read_log(path, wanted)
            _check_alike(firsts.setdefault(log.task, log), log)
            models[path.parent, runs[path.parent, log.task]][log.task] = log
            runs[path.parent, log.task] += 1
        tasks = sorted(firsts)
        digests = {name: one.digest for task in tasks for name, one in firsts[task].documents.items()}
        columns = [
            np.concatenate([_scores(logs.get(task), firsts[task]) for task in tasks])
            for logs in models.values()
        ]
        return cls(digests, np.stack(columns, axis=1), {task: firsts[task].score for task in tasks})

    def predictions(self) -> Predictions:
        """A row for each document, with the earlier models as its proxies."""
        columns = {
            TASK: as_text([name.rpartition("/")[0] for name in self.digests]),
            DIGEST: as_text([*self.digests.values()]),
        }
        models, scores = counted(self.results.shape[1], "model"), sorted({*map(short, self.scores.values())})
        read = f"They are the documents of {listed([*self.scores], 4)}, from {models}, by {listed(scores)}."
        remarks = (read, *["Every document counts alike, whatever its task."] * (len(self.scores) > 1))
        ids, outputs = as_text([*self.digests]), {"proxies": self.results}
        return Predictions(ids, outputs, None, columns, remarks=remarks, scores=self.scores)


def _scores(log: Log | None, like: Log) -> np.ndarray:
    """A task that a model was never run on is a gap."""
    if log is None:
        return np.full(len(like.documents), np.nan)
    return np.array([document.score for document in log.documents.values()])


def _check_alike(first: Log, log: Log) -> None:
    if log.score != first.score:
        raise InputError(
            f"{log.path} is scored by {short(log.score)}, but {first.path} by {short(first.score)}"
        )
    for place in range(max(len(first.documents), len(log.documents))):
        name = f"{log.task}/{place}"
        for one in (first, log):
            if name not in one.documents:
                raise InputError(
                    f"{one.path} lacks document {place} of {log.task}: earlier models' logs must be of the "
                    "whole task, with no --limit or --samples"
                )
        if log.documents[name].digest != first.documents[name].digest:
            raise InputError(
                f"{log.path}, line {log.documents[name].line}: document {place} of {log.task} is not the one "
                f"in {first.path}, so these are different versions of the task"
            )
