"""What a study's labels prove, as text, as JSON and as a report."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

from alframe.atomic import write_whole
from alframe.errors import InputError
from alframe.evaluation import Comparison, Differences, Groups, Result
from alframe.labelling.plan import Plan
from alframe.labelling.recording import Progress
from alframe.labelling.report.mistakes import Mistakes
from alframe.labelling.report.page import Page
from alframe.labelling.store import open_store

REPORT = "report.html"


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """The outcome of `Study.estimate`.

    Attributes:
        result: as from `evaluate`, or from `compare` in a study of several models.
        groups: a result for each group of the column `by`, if one was asked for.
        more: whether `select` has another batch to hand out.
        progress: the labellers' agreement, and the rows that are disputed, unsure or skipped.
    """

    result: Result | Differences
    by: str | None
    groups: Groups | None
    labels: int
    pending: list[str]
    more: bool
    progress: Progress
    _folder: Path
    _plan: Plan
    _mistakes: Mistakes

    @classmethod
    def of(cls, folder: Path, metric: str | None, level: float | None, by: str | None) -> Self:
        with open_store(folder) as store:
            plan, labels, pending = Plan.load(store), len(store.labels()), store.pending()
            loop, mistakes = plan.resumed(store, level), Mistakes.of(store, plan)
            progress = Progress.of(store)
        settings, by = plan.settings, plan.settings.spread if by is None else by
        if settings.stops and level not in (None, settings.level):
            raise InputError(f"this study stops by its level of {settings.level}, so it has no other")
        more = loop.wanted(settings.budget, settings.batch_size) > 0
        result: Result | Differences
        if not isinstance(loop, Comparison):
            result, groups = (
                loop.result(metric),
                None if by is None else loop.by_group(plan.groups(by), metric),
            )
        elif by is not None or metric not in (None, settings.metric):
            raise InputError(
                f"a comparison labels only the rows that tell its models apart by {settings.metric}, "
                "so it has no groups and no other metric"
            )
        else:
            result, groups = loop.result(), None
        return cls(result, by, groups, labels, pending, more, progress, folder, plan, mistakes)

    def to_dict(self) -> dict[str, Any]:
        """Plain values that JSON can hold. A comparison has its first pair at the top, and all in `pairs`."""
        if isinstance(self.result, Result):
            found = self.result.to_dict()
        else:
            pairs = self.result.to_dict()
            found = next(iter(pairs.values())) | {"pairs": pairs}
        found |= self.progress.to_dict()
        return found if self.groups is None else found | {"by": self.by, "groups": self.groups.to_dict()}

    def report(self, path: str | PathLike[str] | None = None) -> Path:
        """Write a self-contained HTML page, by default into the study's folder, and return its path."""
        written = self._folder / REPORT if path is None else Path(path)
        write_whole(written, self._page().html(findings=self))
        return written

    def _page(self) -> Page:
        return Page(self._folder.resolve().name, self._plan, self.result, self.groups, self._mistakes)

    def __repr__(self) -> str:
        return repr(self.result)

    def __str__(self) -> str:
        groups = "" if self.groups is None else f"By {self.by}:\n{self.groups}"
        return "\n\n".join(filter(None, (str(self.result), groups, str(self.progress))))
