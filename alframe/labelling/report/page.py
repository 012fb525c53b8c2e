"""The report: one HTML page that needs no other file. Each of its parts is a template in templates/parts/."""

from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any, Self

import numpy as np

from alframe import __version__
from alframe.core import Draw, Loop
from alframe.evaluation import Differences, ModelResult, Result
from alframe.evaluation.gate import Gate
from alframe.labelling.judges import Judge
from alframe.labelling.plan import Plan
from alframe.labelling.predictions import UNNAMED
from alframe.labelling.recording.origin import study_name
from alframe.labelling.report import judging, leaderboard
from alframe.labelling.report.classes import Classes
from alframe.labelling.report.headline import claim, hedged, ruling
from alframe.labelling.report.marking import mark
from alframe.labelling.report.mistakes import Mistakes
from alframe.labelling.settings import Settings
from alframe.labelling.store import Answer, Store
from alframe.metrics import get_metric
from alframe.metrics.classification import TopK
from alframe.report.display import environment

SUMMARY = ("answer", "change", "judges", "groups")
PARTS = (*SUMMARY, "classes", "errors", "misses", "pending", "labellers", "corrections", "method")
LINKS = {
    "errors": "Mistakes",
    "misses": "The judge's misses",
    "labellers": "From the labellers",
    "method": "Method",
}


@dataclass(frozen=True, eq=False)
class Page:
    """What the report tells of a study besides its estimates, read in the same transaction as they are."""

    name: str
    today: date
    plan: Plan
    metric: str
    draw: Draw | None
    mistakes: Mistakes | None
    misses: Mistakes | None
    answers: list[Answer]

    @classmethod
    def of(
        cls, folder: Path, store: Store, plan: Plan, loop: Loop, metric: str | None, judges: tuple[Judge, ...]
    ) -> Self:
        name, metric = study_name(folder, plan.settings), metric or plan.settings.metric
        draw = loop.history.draw if loop.history else None
        # The predictions are those of another threshold than the one chosen.
        mistakes = None if plan.settings.cuts else _mistakes(store, plan, loop, metric)
        misses = judging.misses(store, plan, judges[0]) if judges else None
        return cls(name, date.today(), plan, metric, draw, mistakes, misses, store.answers())

    def html(self, result: Result | Differences, **findings: Any) -> str:
        """The whole page, given the fields of `Findings`."""
        return self._rendered("report.html", PARTS, result, findings)

    def summary(self, result: Result | Differences, **findings: Any) -> str:
        """Its first parts, for a notebook."""
        return self._rendered("summary.html", SUMMARY, result, findings)

    @property
    def settings(self) -> Settings:
        return self.plan.settings

    @property
    def rows(self) -> int:
        return len(self.plan.shared.ids)

    @property
    def compares(self) -> bool:
        return len(self.plan.models) > 1

    @property
    def threshold(self) -> float | None:
        """The study's threshold, unless the page is about another metric."""
        return self.settings.threshold if self.metric == self.settings.metric else None

    @property
    def model(self) -> str | None:
        """The name of the study's one model, if it has one."""
        if self.settings.scores:  # the pool is of earlier models; answers come from the new one's folder
            return self.answers[-1].source if self.answers else None
        name = next(iter(self.plan.models))
        return None if name == UNNAMED else name

    def claim(self, result: Result) -> str:
        return claim(result, self.model, self.threshold, self.settings)

    def value(self, result: Result) -> str:
        return hedged(result)

    def in_gate(self, gate: Gate | None, change: bool = False, by: str | None = None) -> set[str | None]:
        """The groups of `by`, or None for the pool, for which a gate gives the page's metric or its `change`.

        A gate has its own level and unit, so the page does not give those a second time.
        """
        same = {"error", "accuracy"} if self.metric in ("error", "accuracy") else {self.metric}
        required = (ruling.requirement for ruling in gate or ())
        return {
            one.group for one in required if one.metric in same and (one.change, one.column) == (change, by)
        }

    def ruling(self, gate: Gate) -> str:
        return ruling(gate, self.model)

    def classes(self, result: Result | Differences) -> Classes | None:
        """A classifier's tables and curves. They need weights, and are of its first choice, not its top k."""
        metric = get_metric(self.metric)
        if not isinstance(result, ModelResult) or not result.labels or self.draw is Draw.DETERMINISTIC:
            return None
        if metric.regression or isinstance(metric, TopK):
            return None
        return Classes.of(result, self.plan.shared.pool)

    def corrections(self) -> list[tuple[Answer, Answer]]:
        """Each answer that was replaced, with the one that replaced it."""
        latest: dict[str, Answer] = {}
        pairs = []
        for answer in self.answers:
            if answer.id in latest:
                pairs.append((latest[answer.id], answer))
            latest[answer.id] = answer
        return pairs

    def _rendered(self, template: str, parts: tuple[str, ...], result: Any, findings: dict[str, Any]) -> str:
        results = list(result.ranking.values())[1:] if self.compares else [result]
        shared = {
            "page": self,
            "parts": parts,
            "day": _day,
            "links": LINKS,
            "judging": judging,
            "leaderboard": leaderboard,
            "version": __version__,
        }
        found = environment(__package__).get_template(template)
        return found.render(findings | shared, result=result, results=results)


def _mistakes(store: Store, plan: Plan, loop: Loop, metric: str) -> Mistakes | None:
    if not (labelled := loop.labelled):
        return None
    rows, codes, scored = np.array([*labelled]), np.array([*labelled.values()]), get_metric(metric)
    codes = codes if scored.regression else codes.astype(np.int64)
    found = {name: mark(scored, model.pool, rows, codes) for name, model in plan.models.items()}
    marks = {name: one for name, one in found.items() if one}
    return Mistakes.of(store, plan, rows, marks) if marks else None


def _day(when: date | str) -> str:
    """A date, or the local date of a recorded time, in words."""
    day = datetime.fromisoformat(when).astimezone() if isinstance(when, str) else when
    return f"{day.day} {day:%B %Y}"
