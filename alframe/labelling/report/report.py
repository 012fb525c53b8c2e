"""The report: one HTML page that needs no other file. Each of its parts is a template in templates/parts/."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any

import numpy as np

from alframe import __version__
from alframe.core import Draw, Loop
from alframe.evaluation import Differences, ModelResult, Result
from alframe.evaluation.gate import Gate
from alframe.labelling.judges import Judge
from alframe.labelling.plan import Plan
from alframe.labelling.recording.origin import study_name
from alframe.labelling.report import headline, judging, leaderboard
from alframe.labelling.report.classes import class_diagnostics
from alframe.labelling.report.error_list import ErrorList
from alframe.labelling.report.row_errors import row_errors
from alframe.labelling.store import Answer, Store
from alframe.metrics import Metric, get_metric
from alframe.metrics.answers import Mean
from alframe.metrics.classification import TopK
from alframe.report.display import environment


class Report:
    """What the page tells of a study besides its estimates, read in the same transaction as they are.

    Attributes:
        threshold: the study's, unless the page is about another metric.
        model: the name of the study's one model, if it has one.
    """

    def __init__(
        self, folder: Path, store: Store, plan: Plan, loop: Loop, metric: str | None, judges: Sequence[Judge]
    ) -> None:
        self.plan, self.settings, self.answers = plan, plan.settings, store.answers()
        self.name, self.today = study_name(folder, plan.settings), date.today()
        self.rows, self.compares = len(plan.shared.ids), len(plan.models) > 1
        self.metric = metric or plan.settings.metric
        self.threshold = plan.settings.threshold if self.metric == plan.settings.metric else None
        self.model = plan.model_name
        if plan.settings.scores:  # the pool is of earlier models; answers come from the new one's folder
            self.model = self.answers[-1].source if self.answers else None
        self._weighted = not loop.history or loop.history.draw is not Draw.DETERMINISTIC
        self.errors = _errors(store, plan, loop, get_metric(self.metric))
        self.misses = judging.misses(store, plan, judges[0]) if judges else None

    def html(self, findings: Mapping[str, Any], summary: bool = False) -> str:
        """The page, given the attributes of `Findings`; or its first parts, for a notebook."""
        result = findings["result"]
        template = environment(__package__).get_template("summary.html" if summary else "report.html")
        return template.render(
            findings,
            results=list(result.ranking.values())[1:] if self.compares else [result],
            page=self,
            day=_day,
            headline=headline,
            judging=judging,
            leaderboard=leaderboard,
            version=__version__,
        )

    def in_gate(self, gate: Gate | None, change: bool = False, by: str | None = None) -> set[str | None]:
        """The groups of `by`, or None for the pool, for which a gate gives the page's metric or its `change`.

        A gate has its own level and unit, so the page does not give those a second time.
        """
        same = {"error", "accuracy"} if self.metric in ("error", "accuracy") else {self.metric}
        required = (ruling.requirement for ruling in gate or ())
        return {
            one.group for one in required if one.metric in same and (one.change, one.column) == (change, by)
        }

    def scores_in_gate(self, gate: Gate | None) -> set[tuple[str, Any]]:
        """The same for the table of classes, as (score, class)."""
        whole = (one.result for one in gate or () if not (one.requirement.change or one.requirement.column))
        return {(result.metric.partition(":")[0], result.positive) for result in whole}

    def classes(self, result: Result | Differences) -> dict[str, Any] | None:
        """A classifier's tables and curves. They need weights, and are of its first choice, not its top k."""
        metric = get_metric(self.metric)
        if metric.regression or isinstance(metric, TopK) or not isinstance(result, ModelResult):
            return None
        return class_diagnostics(result, self.plan.shared.pool) if result.labels and self._weighted else None

    def corrections(self) -> list[tuple[Answer, Answer]]:
        """Each answer that was replaced, with the one that replaced it."""
        latest: dict[str, Answer] = {}
        pairs = []
        for answer in self.answers:
            if answer.id in latest:
                pairs.append((latest[answer.id], answer))
            latest[answer.id] = answer
        return pairs


def _errors(store: Store, plan: Plan, loop: Loop, metric: Metric) -> ErrorList | None:
    # No rating is an error, and the predictions are those of another threshold than the one chosen.
    if isinstance(metric, Mean) or plan.settings.chooses_threshold or not (labelled := loop.labelled):
        return None
    rows, codes = np.array([*labelled]), np.array([*labelled.values()])
    codes = codes if metric.regression else codes.astype(np.int64)
    errors = {name: row_errors(metric, model.pool, rows, codes) for name, model in plan.models.items()}
    return ErrorList(store, plan, rows, errors)


def _day(when: date | str) -> str:
    """A date, or the local date of a recorded time, in words."""
    day = datetime.fromisoformat(when).astimezone() if isinstance(when, str) else when
    return f"{day.day} {day:%B %Y}"
