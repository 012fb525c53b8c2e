"""A study's draws and labels, carried to the next model. The study stays as it is."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import torch

from alframe.core import History
from alframe.errors import InputError
from alframe.evaluation.carrying import check_carries
from alframe.labelling.choosing import ONLY_THRESHOLD
from alframe.labelling.handout.images import find_root
from alframe.labelling.handout.items import image_columns
from alframe.labelling.initial import InitialLabels
from alframe.labelling.plan import Plan
from alframe.labelling.predictions import Models, first, named
from alframe.labelling.recording.origin import study_name
from alframe.labelling.settings import FIXED, Settings
from alframe.labelling.store import Store, open_store
from alframe.tables import Predictions
from alframe.tables.align import matched, rows_of
from alframe.tables.table import as_text
from alframe.wording import command, quoted

KEPT = ("batch_size", "step", "instructions", "descriptions", "labellers", "overlap", "own_draw")


def named_after(predictions: Any, store: Store) -> dict[str, Any]:
    """The next model by its name, which has its folder's if the study's model has the same file name."""
    taken = {Path(name).name for name in store.document("pool")["models"]}
    return {
        Path(Path(source).parent.name, name).as_posix()
        if name in taken and isinstance(source, PathLike)
        else name: source
        for name, source in named(predictions).items()
    }


def next_study(source: Path, models: Models, fixed: Mapping[str, Any], folder: Path) -> Plan:
    """The plan of a study in `folder` that goes on from the one in `source`."""
    with open_store(source) as store:
        plan = _carried(source, store, Plan.load(store), models, fixed)
        plan = replace(plan, initial=replace(plan.initial, images=tuple(store.images())))
        return plan.with_images(root, folder) if (root := find_root(store, source)) else plan


def rescored(folder: Path, store: Store, old: Plan, models: Models) -> Plan:
    """A study's plan, as if it were of another model on the same rows."""
    name = next(iter(models))
    new, places = matched(name, first(models), str(folder), first(old.stored))
    added, removed = (places < 0).sum(), len(old.shared.ids) - (places >= 0).sum()
    if added or removed:
        raise InputError(
            f"{name} has {added:,} ids that the study lacks, and lacks {removed:,} of the study's: start a "
            f"study of those rows, with `alframe select FILE --study NEW --from {command(folder)}`"
        )
    plan = _carried(folder, store, old, {**models, name: new.take(places.argsort())}, {})
    return plan.with_settings(name=old.settings.name)


def _carried(source: Path, store: Store, old: Plan, models: Models, fixed: Mapping[str, Any]) -> Plan:
    if len(old.models) > 1:
        raise InputError(
            f"{source} compares models, so its labels are only where they differ, and score no other"
        )
    if old.settings.chooses_threshold:
        raise InputError(f"{ONLY_THRESHOLD}, so {source} scores no other model")
    if len(models) > 1:
        raise InputError(f"a study's labels go to one new model at a time, not to {len(models)}")
    history, name = History.asking(store.queries(), len(old.shared.ids)), next(iter(models))
    check_carries(old.metric, history)
    new, places = matched(name, first(models), str(source), first(old.stored))
    _check_shown(old, name, new, np.where(np.isin(places, history.rows), places, -1))
    earlier = old.shared.take(places.clip(min=0))
    clusters = {
        key: earlier.outputs[key] for key in {"clusters"} & earlier.outputs.keys() - new.outputs.keys()
    }
    if (places >= 0).all():
        new = replace(new, columns={**earlier.columns, **new.columns}, outputs={**clusters, **new.outputs})
    elif clusters:
        raise InputError(f"{source} has clusters and {name} has more rows: give its Pool clusters= too")

    labels = store.labels()
    stays = rows_of(as_text([*labels]), new.ids) >= 0
    outputs = {key: values for key, values in earlier.outputs.items() if key != "features"}
    initial = InitialLabels(
        history.moved(torch.tensor(places)),
        int(np.isin(history.rows[: old.initial.known], places).sum()),
        (replace(earlier, outputs=outputs, columns={}), places),
        study_name(source, old.settings),
        old.settings.key,
        dict(itertools.compress(labels.items(), stays)),
        name=old.model_name,
    )
    settings = _settings(source, old, name, new, fixed)
    budget = max(initial.spent, min(old.settings.budget, len(places) - initial.known))
    return Plan({name: new}, replace(settings, budget=budget), initial)


def _settings(source: Path, old: Plan, name: str, new: Predictions, fixed: Mapping[str, Any]) -> Settings:
    """The old study's, but for those `fixed` anew, as long as its labels still mean the same."""
    before = old.with_classes(new.classes or ()).settings
    if before.multilabel and before.classes != old.settings.classes:
        raise InputError(f"{name} has classes that the labellers of {source} were never asked about")
    given = {key: value for key in FIXED if (value := getattr(before, key)) is not None}
    plan = Plan.new({name: new.with_classes(before.classes)}, {**given, **fixed})
    if (plan.settings.classes, plan.settings.counts) != (before.classes, before.counts):
        raise InputError(f"{plan.metric.name} needs each label to be {plan.space}, unlike {source}'s")
    shows = before.show and {*before.show} <= {*new.columns, "id"}
    return replace(plan.settings, **{key: getattr(before, key) for key in KEPT + ("show",) * bool(shows)})


def _check_shown(old: Plan, name: str, new: Predictions, asked: np.ndarray) -> None:
    """A label is of the text or the image that its labeller saw. `asked` has each row's old place, or -1."""
    rows, columns, shown = np.flatnonzero(asked >= 0), old.shared.columns, old.settings.shown
    for column in sorted({*shown} & new.columns.keys() & columns.keys()):
        same = _file_name if image_columns(old.shared, [column]) else str.split
        texts = columns[column].take(asked[rows]).to_pylist(), new.columns[column].take(rows).to_pylist()
        for row, was, now in zip(rows.tolist(), *texts, strict=True):
            if same(was) != same(now):
                raise InputError(
                    f"the {column} of the id {quoted(new.ids[row].as_py())} is {quoted(now)} in {name}, but "
                    f"was {quoted(was)} for its labeller: give a changed row a new id, or remove the column"
                )


def _file_name(path: str) -> list[str]:
    """Without its folder, its type or a link's signature, which may all change while the image does not."""
    return [PureWindowsPath(path.partition("?")[0]).stem]
