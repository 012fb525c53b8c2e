"""Starting a study, or topping it up: draw, store the draws, and only then hand them out."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from alframe.core import Draw, History
from alframe.errors import InputError, check_bounds
from alframe.evaluation import Comparison, Evaluation
from alframe.labelling.handout.brief import Brief
from alframe.labelling.handout.images import copy_images
from alframe.labelling.handout.items import image_columns, load_items
from alframe.labelling.handout.samples import handout_for
from alframe.labelling.plan import Plan
from alframe.labelling.predictions import Models, first, named, read_models, same, understood
from alframe.labelling.preferences import implied
from alframe.labelling.receipts import Selection
from alframe.labelling.recording.team import Team
from alframe.labelling.reusing import Owned, remarks
from alframe.labelling.settings import FIXED
from alframe.labelling.store import NoStudyError, Store, open_store
from alframe.tables import Columns
from alframe.tables.harness import samples_argument
from alframe.tables.table import listed
from alframe.wording import counted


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
    brief: Brief
    columns: Columns
    owned: Owned


def select(folder: Path, request: Request) -> Selection:
    if unknown := request.fixed.keys() - set(FIXED):
        raise TypeError(f"select() got an unexpected keyword argument {min(unknown)!r}")
    fixed = implied({name: value for name, value in request.fixed.items() if value is not None})
    if "bounds" in fixed:
        fixed["bounds"] = _finite(fixed["bounds"])
    try:
        with open_store(folder) as store:
            kept = store.settings()
        if request.columns.multilabel and not kept.multilabel:
            raise InputError("this study is not multi-label, which cannot change: start another")
        metric, columns, starting = kept.metric, replace(request.columns, multilabel=kept.multilabel), False
    except NoStudyError:
        if request.predictions is None:
            raise
        metric, columns, starting = fixed.get("metric", "mean" * ("bounds" in fixed)), request.columns, True
        fixed |= {"metric": metric} if metric else {}
        if old := request.owned.old:
            metric, columns = metric or old.plan.settings.metric, old.reading(columns)
    if request.predictions is None and (columns.proxies or columns.scores):
        raise InputError("a study's proxies and scores are set at the start: leave them out to top it up")
    given, plan, source = None, None, next(iter(named(request.predictions).values()), None)
    if request.predictions is not None:
        given = read_models(named(request.predictions), metric, columns)
    if given and starting:  # a mistake must show before there is a folder to leave behind
        plan = old.succeeded(given, fixed, folder) if (old := request.owned.old) else Plan.new(given, fixed)
        plan = request.owned.added(_adjusted(plan, folder, request), source, columns, request.budget)
        plan.loop().check_budget(plan.settings.budget)

    with open_store(folder, write=True, create=starting) as store:
        if plan and store.is_empty() and plan.inheritance.origin:
            store.put_models(plan.stored)
            plan.inheritance.put(store, plan.shared.ids)
            loop = plan.resumed(store)
            rows = loop.advance(plan.settings.budget, plan.settings.batch_size)
        elif plan and store.is_empty():
            loop = plan.loop()
            with ThreadPoolExecutor(1) as meanwhile:  # a large pool takes a while to store
                drawing = meanwhile.submit(loop.advance, plan.settings.budget, plan.settings.batch_size)
                store.put_models(plan.stored)
            rows = drawing.result()
        else:
            plan = _adjusted(_continued(store, given, fixed), folder, request)
            request.owned.check_unchanged(plan, source, columns)
            store.put_settings(plan.settings)
            Team(store).settle("select")  # a smaller overlap may leave some rows with answers enough
            loop = plan.resumed(store)
            rows = loop.advance(plan.settings.budget, plan.settings.batch_size)
        store.put_settings(plan.settings)
        if len(rows):
            store.add_query(loop.history.queries[-1], _in_labelling_order(loop.history, plan))
        pending, labels = store.pending(), len(store.labels())
        if pending:
            handout_for(folder, store, plan.shared).check_sheets()
        notes = _prepare_items(folder, store, plan, pending) if pending else ()
    read = (
        (*understood(plan.models, plan.metric, plan.settings.pair), *remarks(plan, source))
        if starting
        else ()
    )
    read += _tested(plan)
    # Again under the lock, so that of two writers the later one's rows are on the sheet.
    with open_store(folder, write=True) as store:
        handout = handout_for(folder, store, plan.shared)
        if not pending:
            handout.refresh()
            return Selection(0, [], labels, _stopped(loop, plan), (), {}, read)
        handout.write()
    awaited = {name: len(handout.awaited[name]) for name in plan.settings.labellers}
    tasks = tuple(samples_argument(pending)) if plan.settings.scores else ()
    return Selection(len(rows), pending, labels, None, notes, awaited, read, tasks)


def _tested(plan: Plan) -> tuple[str, ...]:
    if (threshold := plan.settings.threshold) is None:
        return ()
    subject = plan.metric.name if len(plan.models) == 1 else f"each difference in {plan.metric.name}"
    other = ", the share of wrong answers; for right ones, start with --metric accuracy"
    return (f"The threshold of {threshold:.12g} is tested against {subject}{other * (subject == 'error')}.",)


def _finite(bounds: Any) -> list[float]:
    if not np.isfinite(ends := check_bounds(bounds)).all():
        raise InputError("a study's bounds must be finite: leave them out if the labels have none")
    return list(ends)


def _continued(store: Store, given: Models | None, fixed: Mapping[str, Any]) -> Plan:
    plan = Plan.load(store)
    plan.check_unchanged(fixed)
    if given and not same(given, plan.stored):
        raise InputError(
            "these are not the predictions, or not the column flags, that the study was started with: "
            "leave them out to top it up, or start another in a new folder"
        )
    return plan


def _adjusted(plan: Plan, folder: Path, request: Request) -> Plan:
    show, classes = (
        [names] if isinstance(names, str) else names for names in (request.show, request.add_classes)
    )
    plan = plan.adjusted(request.budget, request.batch_size, show, classes or ())
    plan = replace(plan, settings=request.brief.applied(plan.settings))
    if request.images is not None:
        if not Path(request.images).is_dir():
            raise InputError(f"images must be a folder, and {request.images} is not")
        return plan.with_images(Path(request.images), folder)
    if plan.settings.images is None and image_columns(first(plan.stored), plan.settings.shown):
        source = next(iter(named(request.predictions).values()))
        return plan.with_images(Path(source).parent if isinstance(source, str | PathLike) else Path(), folder)
    return plan


def _in_labelling_order(history: History, plan: Plan) -> dict[str, int]:
    """The last query's rows by id, shuffled, since a labeller could sense the model's doubt in a draw."""
    rows, ids = history.queries[-1].require_rows().numpy(), plan.shared.ids
    # A few rows drawn one by one are in random order already, and a confidence sequence needs that order.
    if history.draw not in (Draw.UNIFORM, Draw.STEPWISE) or 5 * len(rows) > len(ids):
        rows = np.random.default_rng([plan.settings.seed, len(history)]).permutation(rows)
    return dict(zip(ids.take(rows).to_pylist(), rows.tolist(), strict=True))


def _prepare_items(folder: Path, store: Store, plan: Plan, pending: list[str]) -> tuple[str, ...]:
    """Copy the pending rows' images, and say what the labellers will lack."""
    root = (folder.resolve() / (plan.settings.images or "")).resolve()
    if faults := copy_images(store, load_items(store, plan.shared, pending), root):
        return (
            f"{counted(len(faults), 'image')} cannot be shown, such as {faults[0]}. "
            f"Paths start from {root}: for another folder, select again with --images.",
        )
    if not (plan.settings.shown or plan.settings.scores) and plan.shared.columns:
        return (f"Labellers see only ids: --show takes any of {listed([*plan.shared.columns])}.",)
    return ()


def _stopped(loop: Evaluation | Comparison, plan: Plan) -> str:
    if isinstance(loop, Evaluation) and (reason := plan.settings.stops and loop.result().stopped):
        return reason
    if isinstance(loop, Comparison) and loop.stopping and loop.history and loop.settled():
        return "settled"
    spent = plan.settings.budget == loop.spent and len(loop.history) < len(plan.shared.ids)
    return "budget" if spent else "exact"
