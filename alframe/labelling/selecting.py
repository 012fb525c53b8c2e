"""Starting a study, or topping it up: draw, store the draws, and only then hand them out."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from alframe.core import Draw, History
from alframe.errors import InputError
from alframe.evaluation import Comparison, Evaluation
from alframe.labelling.design import Design
from alframe.labelling.files import counted
from alframe.labelling.handout.images import copy_images
from alframe.labelling.handout.items import image_columns, load_items
from alframe.labelling.handout.sheet import Sheet
from alframe.labelling.handout.writing import hand_out
from alframe.labelling.models import Models, first, named, read_models, same
from alframe.labelling.outcomes import Selection
from alframe.labelling.settings import FIXED
from alframe.labelling.store import NoStudyError, Store, open_store
from alframe.metrics import get_metric
from alframe.tables.table import listed


@dataclass(frozen=True)
class Request:
    """The arguments of `Study.select`."""

    predictions: Any
    budget: int | None
    batch_size: int | None
    show: Sequence[str] | None
    images: str | PathLike[str] | None
    add_classes: Sequence[str]
    fixed: Mapping[str, Any]


def select(folder: Path, request: Request) -> Selection:
    if unknown := request.fixed.keys() - set(FIXED):
        raise TypeError(f"select() got an unexpected keyword argument {min(unknown)!r}")
    fixed = {name: value for name, value in request.fixed.items() if value is not None}
    try:
        with open_store(folder) as store:
            metric, starting = store.settings().metric, False
    except NoStudyError:
        if request.predictions is None:
            raise
        metric, starting = fixed.get("metric", ""), True
    given, design = None, None
    if request.predictions is not None:
        given = read_models(named(request.predictions), get_metric(metric).regression if metric else None)
    if given and starting:  # a mistake must show before there is a folder to leave behind
        design = _adjusted(Design.new(given, fixed), folder, request)
        design.loop().check_budget(design.settings.budget)

    with open_store(folder, write=True, create=starting) as store:
        if design and store.is_empty():
            loop = design.loop()
            with ThreadPoolExecutor(1) as meanwhile:  # a large pool takes a while to store
                drawing = meanwhile.submit(loop.advance, design.settings.budget, design.settings.batch_size)
                store.put_models(design.stored)
            rows = drawing.result()
        else:
            design = _adjusted(_continued(store, given, fixed), folder, request)
            loop = design.resumed(store)
            rows = loop.advance(design.settings.budget, design.settings.batch_size)
        store.put_settings(design.settings)
        if len(rows):
            store.add_query(loop.history.queries[-1], _in_labelling_order(loop.history, design))
        pending, labels = store.pending(), len(store.labels())
        if not pending:
            return Selection(0, [], labels, _stopped(loop, design), ())
        Sheet(folder, store, design.shared.columns).check()
        notes = _prepare_items(folder, store, design, pending)
    # Again under the lock, so that of two writers the later one's rows are on the sheet.
    with open_store(folder, write=True) as store:
        hand_out(folder, store, design.shared)
    return Selection(len(rows), pending, labels, None, notes)


def _continued(store: Store, given: Models | None, fixed: Mapping[str, Any]) -> Design:
    design = Design.load(store)
    design.check_unchanged(fixed)
    if given and not same(given, design.stored):
        raise InputError(
            "these are not the predictions that the study was started with: "
            "leave them out to top it up, or start another in a new folder"
        )
    return design


def _adjusted(design: Design, folder: Path, request: Request) -> Design:
    show, classes = (
        [names] if isinstance(names, str) else names for names in (request.show, request.add_classes)
    )
    design = design.adjusted(request.budget, request.batch_size, show, classes or ())
    if request.images is not None:
        if not Path(request.images).is_dir():
            raise InputError(f"images must be a folder, and {request.images} is not")
        return design.with_images(Path(request.images), folder)
    if design.settings.images is None and image_columns(first(design.stored), design.settings.show):
        source = next(iter(named(request.predictions).values()))
        return design.with_images(source.parent if isinstance(source, Path) else Path(), folder)
    return design


def _in_labelling_order(history: History, design: Design) -> dict[str, int]:
    """The last query's rows by id, shuffled, since a labeller could sense the model's doubt in a draw."""
    rows, ids = history.queries[-1].require_rows().numpy(), design.shared.ids
    # A few rows drawn one by one are in random order already, and a confidence sequence needs that order.
    if history.draw not in (Draw.UNIFORM, Draw.STEPWISE) or 5 * len(rows) > len(ids):
        rows = np.random.default_rng([design.settings.seed, len(history)]).permutation(rows)
    return dict(zip(ids.take(rows).to_pylist(), rows.tolist(), strict=True))


def _prepare_items(folder: Path, store: Store, design: Design, pending: list[str]) -> tuple[str, ...]:
    """Copy the pending rows' images, and say what the labellers will lack."""
    root = (folder.resolve() / (design.settings.images or "")).resolve()
    if faults := copy_images(store, load_items(store, design.shared, pending), root):
        return (
            f"{counted(len(faults), 'image')} cannot be shown, such as {faults[0]}. "
            f"Paths start from {root}: for another folder, select again with --images.",
        )
    if not design.settings.show and design.shared.columns:
        return (f"Labellers see only ids: --show takes any of {listed([*design.shared.columns])}.",)
    return ()


def _stopped(loop: Evaluation | Comparison, design: Design) -> str:
    if isinstance(loop, Evaluation) and (reason := design.settings.stops and loop.result().stopped):
        return reason
    spent = design.settings.budget == len(loop.history) < len(design.shared.ids)
    return "budget" if spent else "exact"
