"""What `estimate` is asked, beyond what a study was set up for. It changes nothing in the study."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from alframe.errors import InputError
from alframe.evaluation import Evaluation
from alframe.evaluation.gate import Gate, judge
from alframe.labelling.carried import named_after, rescored
from alframe.labelling.choosing import ONLY_THRESHOLD
from alframe.labelling.judges import with_declared
from alframe.labelling.parts import Parts
from alframe.labelling.plan import Plan, StudyLoop
from alframe.labelling.predictions import read_models
from alframe.labelling.store import Store
from alframe.tables import Columns


@dataclass(frozen=True)
class Question:
    """The arguments of `Study.estimate`."""

    metric: str | None
    level: float | None
    by: str | None
    predictions: Any
    columns: Columns
    population: bool
    clusters: str | None
    require: Sequence[str]
    parts: Parts
    bounds: tuple[float, float] | None

    def plan(self, folder: Path, store: Store) -> Plan:
        """The study's plan, with the model and the scope that are asked about."""
        plan = Plan.load(store)
        plan.check_unchanged(self.parts.names)
        if plan.settings.stops_early and self.level not in (None, plan.settings.level):
            raise InputError(f"this study stops by its level of {plan.settings.level}, so it has no other")
        if plan.settings.chooses_threshold and (self.metric or self.by or self.require):
            raise InputError(f"{ONLY_THRESHOLD}: leave out --metric, --by and --require")
        if self.predictions is not None:
            columns = replace(self.columns, multilabel=self.columns.multilabel or plan.settings.multilabel)
            models = read_models(named_after(self.predictions, store), plan.settings.metric, columns)
            plan = rescored(folder, store, plan, models)
        elif replace(self.columns, proxy_scales=(), proxy_failures=()) != Columns():
            raise InputError("the column flags say how to read --predictions, so give that too")
        elif self.columns != Columns():
            plan = with_declared(plan, self.columns)
        population = self.population or plan.settings.population
        plan = plan.with_settings(population=population, clusters=self.clusters or plan.settings.clusters)
        return replace(plan, parts=self.parts)

    def gate(self, plan: Plan, loop: StudyLoop) -> Gate | None:
        if not self.require:
            if self.bounds is not None:
                raise InputError("--bounds here is for --require: a study's own are set by select")
            return None
        if not isinstance(loop, Evaluation):
            raise InputError(
                "--require is for a study of one model: for a change, start the new model's with --from, "
                "and say --require 'change(accuracy)>0'"
            )
        return judge(loop.analysis, loop.task, self.require, plan.groups, self.bounds)
