"""What a study's labels prove, as text, as JSON and as a report."""

import itertools
import math
import re
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from alframe.atomic import write_whole
from alframe.evaluation import Differences, Groups, ModelResult, Result, Thresholding
from alframe.evaluation.ranking import Pair
from alframe.labelling import preferences
from alframe.labelling.judges import judges_of
from alframe.labelling.question import Question
from alframe.labelling.recording.progress import Progress
from alframe.labelling.recording.team import Team
from alframe.labelling.report import leaderboard
from alframe.labelling.report.report import Report
from alframe.labelling.store import open_store
from alframe.wording import printable

REPORT = "report.html"
SIGNATURE = re.compile(rb">alframe \d+\.\d+\.\d+")  # every release has put its version in its reports


class Findings:
    """The outcome of `Study.estimate`.

    Attributes:
        result: as from `evaluate`, or from `compare` in a study of several models.
        groups: a result for each group of the column `by`, if one was asked for; in a comparison, by pair.
        more: whether `select` has another batch to hand out.
        progress: the labellers' agreement, and the rows that are disputed, unsure or skipped.
        judges: in a study of a mean, how each proxy stands beside the ratings, the most telling first.
        gate: the ruling on each requirement, if any was given.
        change: this model's metric minus that of the earlier one, whose labels it has taken over.
        earlier_result: what the same labels say of that model.
    """

    def __init__(self, folder: Path, question: Question) -> None:
        metric, self._file = question.metric, folder / REPORT
        with open_store(folder) as store:
            plan = question.plan(folder, store)
            loop, settings = plan.resumed(store, question.level), plan.settings
            self.labels, self.pending = len(store.labels()), store.pending()
            self.progress = Progress.of(store, Team(store))
            self.more = loop.wanted(settings.budget, settings.batch_size) > 0  # tells the result the budget
            self.result = loop.result() if isinstance(loop, Thresholding) else loop.result(metric)
            self.judges = judges_of(plan, self.result)
            self._report = Report(folder, store, plan, loop, metric, self.judges)
        self.by = settings.spread if question.by is None else question.by
        self.groups: Groups | dict[Pair, Groups] | None = None
        if self.by is not None and not isinstance(loop, Thresholding):
            groups = loop.by_group(plan.groups(self.by), metric)
            self.groups = leaderboard.in_order(groups) if isinstance(groups, Groups) else groups
        self.gate = question.gate(plan, loop)
        self.change = change = self.result.change if isinstance(self.result, ModelResult) else None
        self.earlier_result = _of_earlier(loop, metric) if change and math.isfinite(change.value) else None
        if question.predictions is not None:  # the study's own report and next batch are not this model's
            self._file = folder / re.sub(r"[^-\w.]+", "_", f"report-{next(iter(plan.models))}.html")
            self.more = False

    def to_dict(self) -> dict[str, Any]:
        """Plain values that JSON can hold. A comparison has its first pair at the top, and all in `pairs`."""
        found, groups = self.result.to_dict(), self._titled_groups()
        if isinstance(self.result, Differences):
            pairs = {title: one | self._by_group(groups.get(title)) for title, one in found.items()}
            first: Any = self.groups and self.groups[next(iter(self.result))]
            found = next(iter(pairs.values())) | self._by_group(first)
            found |= {"pairs": pairs, "verdict": self.result.verdict.to_dict(), **self.result.decision()}
        found |= {"judges": {judge.name: judge.to_dict() for judge in self.judges}} if self.judges else {}
        found |= {"gate": self.gate.to_dict()} if self.gate else {}
        return found | self.progress.to_dict() | self._by_group(groups.get(""))

    def report(self, path: str | PathLike[str] | None = None) -> Path:
        """Write a self-contained HTML page, by default into the study's folder, and return its path."""
        written = _free(self._file) if path is None else Path(path)
        write_whole(written, self._report.html(vars(self)))
        return written

    def _titled_groups(self) -> dict[str, Groups]:
        """The groups of each pair of models by its title, or those of one model by the empty one."""
        if isinstance(self.groups, Groups):
            return {"": self.groups}
        return {Differences.title(pair): found for pair, found in (self.groups or {}).items()}

    def _by_group(self, groups: Groups | None) -> dict[str, Any]:
        return {} if groups is None else {"by": self.by, "groups": groups.to_dict()}

    def _repr_html_(self) -> str:
        return self._report.html(vars(self), summary=True)

    def __repr__(self) -> str:
        return repr(self.result)

    def __str__(self) -> str:
        result, plan = self.result, self._report.plan
        pair = [preferences.in_words(plan.settings.pair)] if plan.settings.pair else []
        parts = ["\n".join([str(result), *pair, *dict.fromkeys(plan.shared.remarks)])]  # on --predictions
        parts.append("\n".join(map(str, self.judges)))
        for title, found in self._titled_groups().items():
            parts.append(f"By {self.by}{title and ', ' + title}:\n{found}")
        gate = self.gate.described(result.warnings) if self.gate and isinstance(result, Result) else ""
        return printable("\n\n".join(filter(None, (*parts, str(self.progress), gate))))


def _of_earlier(loop: Any, metric: str | None) -> Result:
    analysis, task = loop.analysis, loop.analysis.task_for(metric)
    return analysis.measure(replace(task, domain=analysis.earlier.with_columns(clusters=task.pool.clusters)))


def _free(path: Path) -> Path:
    """The first of report.html, report.1.html and so on that is not a file of the user's own."""
    spares = (path.with_suffix(f".{number}.html") for number in itertools.count(1))
    paths = itertools.chain([path], spares)
    return next(one for one in paths if not one.is_file() or SIGNATURE.search(one.read_bytes()))
