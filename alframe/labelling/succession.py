"""The next model: new predictions take over a study's draws and labels, and leave it as it is."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any, Self

import numpy as np
import torch

from alframe.core import History
from alframe.errors import InputError
from alframe.evaluation.carrying import check_carries
from alframe.labelling.handout.images import find_root
from alframe.labelling.handout.items import image_columns
from alframe.labelling.inheritance import EarlierModel, Inheritance
from alframe.labelling.plan import Plan
from alframe.labelling.predictions import Models, first
from alframe.labelling.recording.origin import study_name
from alframe.labelling.settings import FIXED
from alframe.labelling.store import Copy, Store, open_store
from alframe.tables import Columns, Predictions
from alframe.tables.align import matched, rows_of
from alframe.tables.table import as_text, quoted
from alframe.wording import command

KEPT = ("batch_size", "step", "instructions", "descriptions", "labellers", "overlap", "own_draw")


@dataclass(frozen=True, eq=False)
class OldStudy:
    """All that the next model needs of a study, read in one transaction."""

    folder: Path
    plan: Plan
    history: History
    labels: Mapping[str, str]
    images: tuple[Copy, ...] = ()
    root: Path | None = None

    @classmethod
    def open(cls, folder: Path) -> Self:
        with open_store(folder) as store:
            old = cls.of(folder, store, Plan.load(store))
            return replace(old, images=tuple(store.images()), root=find_root(store, folder))

    @classmethod
    def of(cls, folder: Path, store: Store, plan: Plan) -> Self:
        if len(plan.models) > 1:
            raise InputError(
                f"{folder} compares models, so its labels are only where they differ, and score no other"
            )
        history = History.asking(store.queries(), len(plan.shared.ids))
        check_carries(plan.metric, history)
        return cls(folder, plan, history, store.labels())

    @property
    def fixed(self) -> dict[str, Any]:
        """The settings that the next study has too, unless it is given others."""
        return {name: value for name in FIXED if (value := getattr(self.plan.settings, name)) is not None}

    def reading(self, columns: Columns) -> Columns:
        """How to read the next model's predictions."""
        return replace(columns, multilabel=columns.multilabel or self.plan.settings.multilabel)

    def succeeded(self, models: Models, fixed: Mapping[str, Any], folder: Path) -> Plan:
        """The plan of a study in `folder`, for the one model of `models`."""
        if len(models) > 1:
            raise InputError(f"a study's labels go to one new model at a time, not to {len(models)}")
        ((name, new),), old = models.items(), self.plan.shared
        new, places = matched(name, new, str(self.folder), first(self.plan.stored))
        self._check_texts(name, new, places)
        moved = old.take(places.clip(min=0))
        if (places >= 0).all():
            clusters = {key: moved.outputs[key] for key in {"clusters"} & moved.outputs.keys()}
            new = replace(new, columns={**moved.columns, **new.columns}, outputs={**clusters, **new.outputs})
        elif "clusters" in old.outputs.keys() - new.outputs.keys():
            raise InputError(
                f"{self.folder} has clusters and {name} has more rows: give its Pool clusters= too"
            )

        before = self.plan.adjusted(None, None, None, new.classes or ()).settings
        if before.multilabel and before.classes != self.plan.settings.classes:
            raise InputError(f"{name} has classes that the labellers of {self.folder} were never asked about")
        fixed = {**self.fixed, "metric": before.metric, **fixed}
        plan = Plan.new({name: new.with_classes(before.classes)}, fixed)
        if (plan.settings.classes, plan.settings.counts) != (before.classes, before.counts):
            raise InputError(
                f"{plan.metric.name} needs each label to be {plan.space}, unlike {self.folder}'s"
            )
        kept = {key: getattr(before, key) for key in KEPT}
        if {*before.show} <= {*new.columns, "id"} and before.show:
            kept["show"] = before.show
        inheritance = self._inheritance(new, moved, places)
        bought = len(inheritance) - inheritance.known
        kept["budget"] = max(bought, min(before.budget, len(places) - inheritance.known))
        plan = Plan({name: new}, replace(plan.settings, **kept), inheritance)
        return plan if self.root is None else plan.with_images(self.root, folder)

    def rescored(self, models: Models) -> Plan:
        """This study's plan, as if it were of another model on the same rows."""
        old, name = self.plan.shared, next(iter(models))
        new, _ = matched(name, first(models), str(self.folder), first(self.plan.stored))
        rows = rows_of(old.ids, new.ids)
        if len(new.ids) != len(old.ids) or (rows < 0).any():
            added, removed = len(new.ids) - (rows >= 0).sum(), (rows < 0).sum()
            raise InputError(
                f"{name} has {added:,} ids that the study lacks, and lacks {removed:,} of the study's: "
                f"start a study of those rows, with "
                f"`alframe select FILE --study NEW --from {command(self.folder)}`"
            )
        plan = self.succeeded({**models, name: new.take(rows)}, {}, self.folder)
        return replace(plan, settings=replace(plan.settings, name=self.plan.settings.name))

    def _check_texts(self, name: str, new: Predictions, places: np.ndarray) -> None:
        """A label is of the text or the image that its labeller saw."""
        old, shown = self.plan.shared, self.plan.settings.shown
        rows = np.flatnonzero(np.isin(places, self.history.rows.numpy()))
        images = image_columns(old, shown)
        for column in sorted({*shown} & new.columns.keys() & old.columns.keys()):
            same = _file_name if column in images else str.split
            texts = (
                old.columns[column].take(places[rows]).to_pylist(),
                new.columns[column].take(rows).to_pylist(),
            )
            for row, was, now in zip(rows.tolist(), *texts, strict=True):
                if same(was) != same(now):
                    raise InputError(
                        f"the {column} of the id {quoted(new.ids[row].as_py())} is {quoted(now)} "
                        f"in {name}, but was {quoted(was)} for its labeller: "
                        "give a changed row a new id, or remove the column"
                    )

    def _inheritance(self, new: Predictions, moved: Predictions, places: np.ndarray) -> Inheritance:
        outputs = {key: values for key, values in moved.outputs.items() if key != "features"}
        name = study_name(self.folder, self.plan.settings)
        earlier = EarlierModel(name, replace(moved, outputs=outputs, columns={}), places)
        before = self.plan.inheritance
        queries = self.history.moved(torch.tensor(places)).queries
        known = int(np.isin(self.history.rows[: before.known], places).sum())
        kept = rows_of(as_text([*self.labels]), new.ids) >= 0
        labels = {
            name: label for (name, label), stays in zip(self.labels.items(), kept, strict=True) if stays
        }
        origin = self.plan.settings.key
        return Inheritance(queries, known, before.at_random, earlier, origin, name, labels, self.images)


def _file_name(path: str) -> list[str]:
    """Without its folder, its type or a link's signature, which may all change while the image does not."""
    return [PureWindowsPath(path.partition("?")[0]).stem]
