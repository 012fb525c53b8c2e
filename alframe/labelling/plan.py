"""A study's models and settings, and the loop that they make."""

import os
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from alframe.data import Classes, ClassSets, Counts, LabelSpace, Pool
from alframe.errors import InputError, check_bounds
from alframe.evaluation import Comparison, Evaluation, Thresholding
from alframe.evaluation.carrying import helped_by
from alframe.labelling.choosing import check_choice, requirement_of
from alframe.labelling.handout.items import choose_shown, find_column
from alframe.labelling.initial import InitialLabels
from alframe.labelling.parts import Parts
from alframe.labelling.predictions import UNNAMED, Models, first
from alframe.labelling.preferences import LEFT, RIGHT
from alframe.labelling.settings import FIXED, Settings
from alframe.labelling.store import EXTRA_QUERIES, Store
from alframe.labelling.vectors import check_classes, decode_label
from alframe.metrics import Metric, get_metric
from alframe.metrics.answers import Mean, OfAnswers
from alframe.tables import Predictions
from alframe.tables.classes import widened
from alframe.wording import quoted

StudyLoop = Evaluation | Comparison | Thresholding
NO_GROUP = "(blank)"
OF_ONE_CLASS = ("precision", "recall", "f1", "roc_auc", "average_precision")
BY_NAME = ("metric", "strategy", "estimator", "spread", "clusters")


def fresh_seed() -> int:
    """So that a new study does not show the rows that an earlier one found, and its owner has mended."""
    return secrets.randbelow(2**32)


@dataclass(frozen=True, eq=False)
class Plan:
    stored: Models
    settings: Settings
    initial: InitialLabels = field(default_factory=InitialLabels)
    parts: Parts = field(default_factory=Parts)

    @classmethod
    def new(cls, models: Models, fixed: Mapping[str, Any]) -> Self:
        """A plan with the `fixed` settings given, and defaults for the rest."""
        for name, value in fixed.items():
            if name == "spread" and len(models) > 1:
                raise InputError(f"{name} is for a study of one model, and this one compares {len(models)}")
            if name in BY_NAME and not isinstance(value, str):
                raise InputError(f"a study keeps its {name} by name, so give one, not {type(value).__name__}")
        shared = first(models)
        metric = get_metric(name := fixed.get("metric", shared.usual_metric), fixed.get("bounds"))
        if "bounds" in fixed and not metric.regression:
            raise InputError(f"bounds are for labels that are numbers, not for {name}")
        if "metric" not in fixed and name == "error" and 0.5 < fixed.get("threshold", 0) < 1:
            raise InputError(
                f"say what the threshold of {fixed['threshold']:g} is for: --metric accuracy for the share "
                "of right answers, or --metric error for the share of wrong ones"
            )
        space = metric.space(shared.pool)
        settings = Settings(
            name,
            min(100, len(shared.ids)),
            list(space.names or ()) if isinstance(space, Classes | ClassSets) else None,
            choose_shown(shared, None, rated=isinstance(metric, OfAnswers)),
            multilabel=isinstance(space, ClassSets),
            counts=list(space.names) if isinstance(space, Counts) else None,
            bounds=list(shared.usual_bounds or ()) or None if isinstance(metric, Mean) else None,
            proxies=shared.proxy_names,
            proxy_scales=dict(shared.scales),
            scores=dict(shared.scores),
            runs=dict(shared.runs),
            seed=fresh_seed(),
            sides_key=secrets.token_hex(16),
        )
        pair = [find_column(shared.columns, name, "compare") for name in fixed.get("pair", ())]
        return cls(models, replace(settings, **{**fixed, "pair": pair or None}))

    def __post_init__(self) -> None:
        settings = self.settings
        check_choice(settings, len(self.stored), bool(self.initial.origin))
        if settings.multilabel:
            check_classes(settings.classes or ())
        if settings.scores and (settings.labellers or settings.pair):
            raise InputError("a benchmark's answers come from lm_eval's logs, so it has no labellers or pair")
        if settings.pair and {*map(str.lower, settings.show)} & {LEFT, RIGHT}:
            raise InputError(f"a pair is shown as {LEFT} and {RIGHT}, so rename the column to show beside it")
        if settings.stops_early and settings.metric == "mean" and not settings.bounds:
            raise InputError("stopping early needs the least and the greatest label: say --bounds LOW HIGH")

    @classmethod
    def load(cls, store: Store) -> Self:
        models = store.models()
        return cls(models, store.settings(), InitialLabels.load(store, first(models).ids))

    @cached_property
    def models(self) -> Models:
        """The predictions among all the study's classes, the added ones too."""
        return {name: model.with_classes(self.settings.classes) for name, model in self.stored.items()}

    @property
    def shared(self) -> Predictions:
        return first(self.models)

    @property
    def model_name(self) -> str | None:
        """That of the first model, if it has one."""
        return None if UNNAMED in self.models else next(iter(self.models))

    @cached_property
    def metric(self) -> Metric:
        bounds = self.settings.bounds
        return get_metric(self.settings.metric, None if bounds is None else check_bounds(bounds))

    @cached_property
    def space(self) -> LabelSpace:
        """What a label is."""
        return self.metric.space(self.shared.pool)

    def check_unchanged(self, fixed: Mapping[str, Any]) -> None:
        if self.settings.metric == self._with_positive(fixed.get("metric")):
            fixed = {**fixed, "metric": self.settings.metric}  # it began so, before a class was added
        if "pair" in fixed:
            columns = self.shared.columns
            fixed = {**fixed, "pair": [find_column(columns, name, "compare") for name in fixed["pair"]]}
        for name in FIXED:
            if name in fixed and fixed[name] != (kept := getattr(self.settings, name)):
                had = f"no {name}" if kept is None else f"{name} {kept}"
                raise InputError(
                    f"this study was drawn with {had}, which cannot change: leave it out, or start another"
                )

    def with_classes(self, added: Sequence[str]) -> Self:
        """With more classes for labellers to choose from."""
        if not added:
            return self
        if self.settings.classes is None:
            raise InputError(f"a label here is {self.space}, so there are no classes to add to")
        if not all(names := [str(name).strip() for name in added]):
            raise InputError("a class needs a name")
        if len(classes := list(widened(self.settings.classes, names))) == len(self.settings.classes):
            return self
        return self.with_settings(classes=classes, metric=self._with_positive(self.settings.metric))

    def _with_positive(self, metric: str | None) -> str | None:
        """The name of a metric of two classes, spelt so that it scores the same one among more."""
        classes = (self.settings.classes or [])[:2]
        if metric not in OF_ONE_CLASS or len(classes) < 2 or len(first(self.stored).classes or ()) > 2:
            return metric
        return f"{metric}:{classes[Classes(classes).positive(None, self.shared.pool.predictions) or 0]}"

    def with_settings(self, **changes: Any) -> Self:
        return replace(self, settings=replace(self.settings, **changes))

    def with_images(self, root: Path, study: Path) -> Self:
        """The root is kept twice, since a study may move with its images or without them."""
        root, study = root.resolve(), study.resolve()
        path = Path(os.path.relpath(root, study)) if root.anchor == study.anchor else root
        return self.with_settings(images=path.as_posix(), images_absolute=str(root))

    def groups(self, by: str) -> Any:
        """Each row's group, as the loop takes it."""
        if by == "predicted":
            if not isinstance(self.shared.pool.space, Classes):
                raise InputError("these rows have no one predicted class, so group by a column")
            return by
        names = np.asarray(self.shared.columns[find_column(self.shared.columns, by, "group by")])
        return np.where(names == "", NO_GROUP, names)

    def loop(self, level: float | None = None) -> StudyLoop:
        """A loop that has asked for nothing yet but the initial rows, and has no labels."""
        settings = self.settings
        common: dict[str, Any] = {
            "seed": settings.seed,
            "level": settings.level if level is None else level,
            "population": settings.population or settings.clusters is not None,
            **self.parts.for_loop(settings),
        }
        if settings.chooses_threshold:
            return Thresholding(self._pool(self.shared), requirement_of(settings), **common)
        common |= {"metric": self.metric, "precision": settings.precision, "threshold": settings.threshold}
        if len(self.models) > 1:
            pools = {name: self._pool(model) for name, model in self.models.items()}
            return Comparison(pools, **common)
        pool, earlier = self._pool(self.shared), None
        if self.initial.earlier is not None:
            model, places = self.initial.earlier
            earlier = model.with_classes(settings.classes).pool, torch.tensor(places)
            pool = helped_by(earlier[0], pool, earlier[1])
        loop = Evaluation(pool, spread=settings.spread and self.groups(settings.spread), **common)
        loop.carry(self.initial.history, self.initial.known, earlier)
        return loop

    def resumed(self, store: Store, level: float | None = None) -> StudyLoop:
        """The loop, with the stored draws and the labels recorded so far."""
        loop, asked = self.loop(level), store.asked()
        labels = {asked[name]: decode_label(self.settings, label) for name, label in store.labels().items()}
        for place, query in enumerate(store.queries()):
            if place >= len(self.initial.history.queries):
                loop.restore(query)
            if rows := [row for row in query.require_rows().tolist() if row in labels]:
                loop.tell([labels[row] for row in rows], rows)
        loop.looks -= store.document(EXTRA_QUERIES, 0)
        return loop

    def _pool(self, model: Predictions) -> Pool:
        """A model's pool, with the study's own ids and clusters."""
        pool = model.pool.with_columns(ids=pd.Index(pd.arrays.ArrowExtensionArray(model.ids)))
        if self.settings.clusters is None:
            return pool
        column = find_column(model.columns, self.settings.clusters, "take clusters from")
        cells = model.columns[column].dictionary_encode()
        codes, blank = np.array(cells.indices, dtype=np.int64), cells.dictionary.index("").as_py()
        if blank >= 0:
            name = model.ids[int((codes == blank).argmax())].as_py()
            raise InputError(
                f"the id {quoted(name)} has no {column}: give a row on its own a cluster of its own"
            )
        return pool.with_columns(clusters=torch.from_numpy(codes))
