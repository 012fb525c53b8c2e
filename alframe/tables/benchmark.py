"""Earlier models' results on every document of a benchmark."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from typing import Any, Self

import numpy as np

from alframe.errors import InputError
from alframe.progress import progress
from alframe.tables.harness import Log, find_logs, read_log, same_score, short
from alframe.tables.harness_summary import Summary
from alframe.tables.predictions import Predictions
from alframe.tables.table import as_text
from alframe.wording import counted, listed

TASK, DIGEST = "task", "doc_hash"
NEEDS_WHOLE_TASK = "earlier models' logs must be of the whole task, with no --limit or --samples"


@dataclass(frozen=True, eq=False)
class Benchmark:
    """The logs of lm-evaluation-harness, side by side, without the documents that no score applies to.

    Attributes:
        digests: each document's hash by its id, task after task.
        totals, marks: (documents, models) each score's sum and number of marks; NaN where there is no log.
        logs: by task, all the models' logs.
    """

    digests: Mapping[str, str]
    totals: np.ndarray
    marks: np.ndarray
    logs: Mapping[str, Sequence[Log]]

    @classmethod
    def read(cls, sources: Iterable[str | PathLike[str]], wanted: Sequence[str] = ()) -> Self:
        """Models differ in their folder or their summary, and a task's second run counts as another."""
        models: dict[Any, dict[str, tuple[float, float]]] = defaultdict(dict)
        logs: dict[str, list[Log]] = defaultdict(list)
        runs: Counter[Any] = Counter()
        summaries: dict[Any, Summary] = {}
        for path in progress(find_logs(sources), "reading logs"):
            log = read_log(path, wanted, summaries)
            logs[log.task].append(log)
            _check_whole(log)
            _check_alike(logs[log.task][0], log)
            model = (path.parent, *map(log.summary.model.get, ("name", "revision")))
            scores = {name: one.score for name, one in log.documents.items() if one.score is not None}
            models[model, runs[model, log.task]] |= scores
            runs[model, log.task] += 1
        scored = set().union(*models.values())
        documents = (one for task in sorted(logs) for one in logs[task][0].documents.items())
        digests = {name: one.digest for name, one in documents if name in scored}
        if not digests:
            raise InputError(f"the score applies to no document of {listed([*logs], 4)}: choose another")
        pairs = (model.get(name, (np.nan, np.nan)) for model in models.values() for name in digests)
        table = np.fromiter(chain.from_iterable(pairs), float).reshape(len(models), len(digests), 2)
        return cls(digests, table[..., 0].T, table[..., 1].T, dict(sorted(logs.items())))

    @property
    def results(self) -> np.ndarray:
        """(documents, models) each document's mean mark, with NaN for a gap."""
        return self.totals / np.where(self.marks > 0, self.marks, np.nan)

    @property
    def has_lists(self) -> bool:
        return bool((self.marks > 1).any())

    def predictions(self) -> Predictions:
        """A row for each document, with the earlier models as its proxies."""
        columns = {
            TASK: as_text([name.rpartition("/")[0] for name in self.digests]),
            DIGEST: as_text([*self.digests.values()]),
        }
        scores = {task: max((log.score for log in logs), key=len) for task, logs in self.logs.items()}
        models, names = counted(self.marks.shape[1], "model"), sorted({*map(short, scores.values())})
        remarks = [f"They are the documents of {listed([*scores], 4)}, from {models}, by {listed(names)}."]
        if len(scores) > 1:
            remarks.append(
                f"Every {'mark' if self.has_lists else 'document'} counts alike, whatever its task."
            )
        if unsure := [task for task, logs in self.logs.items() if not any(log.summary.held for log in logs)]:
            remarks.append(
                f"With no results_*.json, the logs of {listed(unsure, 4)} are taken as whole runs."
            )
        return Predictions(
            as_text([*self.digests]),
            {"proxies": self.results},
            None,
            columns,
            remarks=tuple(remarks),
            scores=scores,
            runs=self._runs(),
            counted=self.has_lists or (self._has_gaps and np.nanmin(self.totals) >= 0),
        )

    @property
    def _has_gaps(self) -> bool:
        """Whether a model may give no number for a document, which the harness then leaves out."""
        logs = (log for task in self.logs.values() for log in task)
        ways = (log.summary.aggregation(log.task, log.score.partition(",")[0]) for log in logs)
        return bool((self.marks == 0).any()) or "nanmean" in ways

    def _runs(self) -> dict[str, dict[str, Any]]:
        """How to run each task, and each other task of its group, as the earlier models did."""
        own, others = {}, {}
        for task, logs in self.logs.items():
            shots = {found: log.path for log in logs if (found := log.summary.shots(task)) is not None}
            if len(shots) > 1:
                (one, path), (other, second), *_ = shots.items()
                raise InputError(
                    f"{path} was run with {one} shots, and {second} with {other}: give only one kind"
                )
            summary = max((log.summary for log in logs), key=lambda one: one.group(task)[0] != task)
            group, members = summary.group(task)
            own[task] = {"group": group, "shots": next(iter(shots), None), "size": len(logs[0].documents)}
            for name in members:
                others[name] = {"group": group, "shots": summary.shots(name), "size": summary.size(name) or 1}
        return others | own


def _check_whole(log: Log) -> None:
    size, limit = log.summary.size(log.task), log.summary.get((int, float), "config", "limit")
    if size is not None and len(log.documents) < size:
        raise InputError(f"{log.path} has {len(log.documents):,} of {size:,} documents: {NEEDS_WHOLE_TASK}")
    if size is None and limit:
        raise InputError(f"{log.path} was run with --limit {limit:g}: {NEEDS_WHOLE_TASK}")


def _check_alike(first: Log, log: Log) -> None:
    if not same_score(log.score, first.score):
        raise InputError(
            f"{log.path} is scored by {short(log.score)}, but {first.path} by {short(first.score)}"
        )
    for place in range(max(len(first.documents), len(log.documents))):
        name = f"{log.task}/{place}"
        for one in (first, log):
            if name not in one.documents:
                raise InputError(f"{one.path} lacks document {place} of {log.task}: {NEEDS_WHOLE_TASK}")
        if log.documents[name].digest != first.documents[name].digest:
            raise InputError(
                f"{log.path}, line {log.documents[name].line}: document {place} of {log.task} is not the one "
                f"in {first.path}, so these are different versions of the task"
            )
