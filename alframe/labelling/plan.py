"""A study's models and settings, and the loop that they make."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from alframe.errors import InputError, check_whole
from alframe.evaluation import Comparison, Evaluation
from alframe.labelling.handout.items import choose_shown, find_column
from alframe.labelling.predictions import OF_ONE_CLASS, Models, first
from alframe.labelling.settings import FIXED, MAX_BUDGET, Settings
from alframe.labelling.store import Store
from alframe.tables import Predictions
from alframe.tables.classes import widened

NO_GROUP = "(blank)"
ONE_MODEL = ("strategy", "estimator", "precision", "threshold", "spread")
BY_NAME = ("metric", "strategy", "estimator", "spread")


@dataclass(frozen=True, eq=False)
class Plan:
    stored: Models
    settings: Settings

    @classmethod
    def new(cls, models: Models, fixed: Mapping[str, Any]) -> Self:
        """A plan with the `fixed` settings given, and defaults for the rest."""
        for name, value in fixed.items():
            if name in ONE_MODEL and len(models) > 1:
                raise InputError(f"{name} is for a study of one model, and this one compares {len(models)}")
            if name in BY_NAME and not isinstance(value, str):
                raise InputError(f"a study keeps its {name} by name, so give one, not {type(value).__name__}")
        shared = first(models)
        classes = None if shared.classes is None else list(shared.classes)
        settings = Settings(
            shared.usual_metric, min(100, len(shared.ids)), classes, choose_shown(shared, None)
        )
        return cls(models, replace(settings, **fixed))

    @classmethod
    def load(cls, store: Store) -> Self:
        return cls(store.models(), store.settings())

    @cached_property
    def models(self) -> Models:
        """The predictions among all the study's classes, the added ones too."""
        return {name: model.with_classes(self.settings.classes) for name, model in self.stored.items()}

    @property
    def shared(self) -> Predictions:
        return first(self.models)

    def check_unchanged(self, fixed: Mapping[str, Any]) -> None:
        if self.settings.metric == f"{fixed.get('metric')}:{(self.settings.classes or ['', ''])[:2][-1]}":
            fixed = {**fixed, "metric": self.settings.metric}  # it began so, before a class was added
        for name in FIXED:
            if name in fixed and fixed[name] != (kept := getattr(self.settings, name)):
                had = f"no {name}" if kept is None else f"{name} {kept}"
                raise InputError(
                    f"this study was drawn with {had}, which cannot change: leave it out, or start another"
                )

    def adjusted(
        self,
        budget: int | None,
        batch_size: int | None,
        show: Sequence[str] | None,
        add_classes: Sequence[str],
    ) -> Self:
        """The same plan with new values for those settings that may change."""
        changes: dict[str, Any] = {}
        if budget is not None:
            changes["budget"] = check_whole(budget, "budget")
            if budget > MAX_BUDGET:
                raise InputError(f"the budget is {budget:,}, and a study's limit is {MAX_BUDGET:,}")
        if batch_size is not None:
            changes["batch_size"] = check_whole(batch_size, "batch_size")
        if show is not None:
            changes["show"] = choose_shown(self.shared, show)
        if add_classes:
            if self.settings.classes is None:
                raise InputError("these predictions are quantities, so there are no classes to add to")
            if not all(names := [str(name).strip() for name in add_classes]):
                raise InputError("a class needs a name")
            changes["classes"] = list(widened(self.settings.classes, names))
            if self.settings.metric in OF_ONE_CLASS and len(self.settings.classes) == 2 < len(
                changes["classes"]
            ):
                changes["metric"] = f"{self.settings.metric}:{self.settings.classes[1]}"  # as it has been
        return replace(self, settings=replace(self.settings, **changes))

    def with_images(self, root: Path, study: Path) -> Self:
        """Kept relative to the study where it can be, so that a project's folder may move as a whole."""
        root, study = root.resolve(), study.resolve()
        path = Path(os.path.relpath(root, study)) if root.anchor == study.anchor else root
        return replace(self, settings=replace(self.settings, images=path.as_posix()))

    def groups(self, by: str) -> Any:
        """Each row's group, as the loop takes it."""
        if by == "predicted":
            if self.settings.classes is None:
                raise InputError(
                    "these predictions are quantities, so group by a column, not by predicted class"
                )
            return by
        names = np.asarray(self.shared.columns[find_column(self.shared.columns, by, "group by")])
        return np.where(names == "", NO_GROUP, names)

    def loop(self, level: float | None = None) -> Evaluation | Comparison:
        """A loop that has asked for nothing yet."""
        settings = self.settings
        common: dict[str, Any] = {
            "metric": settings.metric,
            "level": settings.level if level is None else level,
        }
        if len(self.models) > 1:
            pools = {name: model.pool for name, model in self.models.items()}
            return Comparison(pools, seed=settings.seed, **common)
        return Evaluation(
            self.shared.pool,
            seed=settings.seed,
            strategy=settings.strategy,
            estimator=settings.estimator,
            precision=settings.precision,
            threshold=settings.threshold,
            spread=settings.spread and self.groups(settings.spread),
            **common,
        )

    def resumed(self, store: Store, level: float | None = None) -> Evaluation | Comparison:
        """The loop, with the stored draws and the labels recorded so far."""
        loop, asked = self.loop(level), store.asked()
        labels = {asked[name]: label for name, label in store.labels().items()}
        for query in store.queries():
            loop.restore(query)
            if rows := [row for row in query.require_rows().tolist() if row in labels]:
                loop.tell([labels[row] for row in rows], rows)
        return loop
