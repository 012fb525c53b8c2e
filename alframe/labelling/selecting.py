"""Starting a study, or topping it up: draw, store the draws, and only then hand them out."""

from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path

import numpy as np

from alframe.core import Draw, History, Query
from alframe.evaluation import Comparison, Evaluation
from alframe.labelling.handout.images import copy_images, find_root, follow_root
from alframe.labelling.handout.items import load_items
from alframe.labelling.handout.samples import by_task, handout_for, harness_flags
from alframe.labelling.plan import Plan, StudyLoop
from alframe.labelling.predictions import understood
from alframe.labelling.receipts import Selection
from alframe.labelling.recording.team import Team
from alframe.labelling.request import Request
from alframe.labelling.store import EXTRA_QUERIES, Store, open_store
from alframe.labelling.store.database import NoStudyError
from alframe.wording import listed


def select(folder: Path, request: Request) -> Selection:
    try:
        with open_store(folder) as store:
            kept = store.settings()
    except NoStudyError:
        if request.predictions is None:
            raise
        kept = None
    models, columns = request.read(kept)
    # A mistake must show before there is a folder to leave behind.
    plan = request.new_plan(folder, models, columns) if models and not kept else None

    with open_store(folder, write=True, create=not kept) as store:
        if plan and not store.document("settings"):  # or else another writer has started it meanwhile
            if plan.initial.origin:
                plan.initial.put(store, plan.shared.ids)
            loop = plan.resumed(store)
            with ThreadPoolExecutor(1) as meanwhile:  # a large pool takes a while to store
                drawing = meanwhile.submit(_draw, loop, plan)
                store.put_models(plan.stored, arrays=plan.parts.own)
            drawn = drawing.result()
            store.put_settings(plan.settings)
        else:
            plan = request.continued(Plan.load(store), folder, models, columns)
            store.put_settings(plan.settings)
            Team(store).settle("select")  # a smaller overlap may leave some rows with answers enough
            loop = plan.resumed(store)
            drawn = _draw(loop, plan)
        for query, asked in drawn:
            store.add_query(query, asked)
        if len(drawn) > 1:
            store.put_document(EXTRA_QUERIES, store.document(EXTRA_QUERIES, 0) + len(drawn) - 1)
        pending, labels = store.pending(), len(store.labels())
        if pending:
            handout_for(folder, store, plan.shared).check_sheets()
        notes = _prepare_items(folder, store, plan, request.images)
    read = (*_tested(plan), *_seen(plan))
    if not kept:
        read = (*understood(plan.models, plan.metric, plan.settings.pair), *request.remarks(plan), *read)
    # Again under the lock, so that of two writers the later one's rows are on the sheet.
    with open_store(folder, write=True) as store:
        handout = handout_for(folder, store, plan.shared)
        if not pending:
            handout.refresh()
            return Selection(0, [], labels, _stopped(loop, plan), (), {}, read)
        handout.write()
    awaited = {name: len(handout.awaited[name]) for name in plan.settings.labellers}
    documents = pending if plan.settings.scores else []
    tasks, runs = tuple(by_task(documents)), harness_flags(plan.settings, documents)
    new = sum(len(query) for query, _ in drawn)
    return Selection(new, pending, labels, None, notes, awaited, read, tasks, runs)


def _draw(loop: StudyLoop, plan: Plan) -> list[tuple[Query, dict[str, int]]]:
    """All that can be asked for now. A strategy may give fewer rows than it is asked for."""
    drawn = []
    while len(loop.advance(plan.settings.budget, plan.settings.batch_size)):
        drawn.append((loop.history.queries[-1], _in_labelling_order(loop.history, plan)))
    return drawn


def _seen(plan: Plan) -> tuple[str, ...]:
    settings, columns = plan.settings, [*plan.shared.columns]
    if settings.scores:
        return ()
    if not settings.shown:
        return ("Labellers see only ids" + f": --show takes any of {listed(columns)}" * bool(columns) + ".",)
    sides = ", with the pair as left and right" * bool(settings.pair)
    shown = listed(settings.shown, most=len(settings.shown))
    return (f"Labellers see {shown}{sides}. --show chooses others.",)


def _tested(plan: Plan) -> tuple[str, ...]:
    if (threshold := plan.settings.threshold) is None:
        return ()
    subject = plan.metric.name if len(plan.models) == 1 else f"each difference in {plan.metric.name}"
    other = ", the share of wrong answers"
    return (f"The threshold of {threshold:.12g} is tested against {subject}{other * (subject == 'error')}.",)


def _in_labelling_order(history: History, plan: Plan) -> dict[str, int]:
    """The last query's rows by id, shuffled, since a labeller could sense the model's doubt in a draw."""
    rows, ids = history.queries[-1].require_rows().numpy(), plan.shared.ids
    # A few rows drawn one by one are in random order already, and a confidence sequence needs that order.
    if history.draw not in (Draw.UNIFORM, Draw.STEPWISE) or 5 * len(rows) > len(ids):
        rows = np.random.default_rng([plan.settings.seed, len(history)]).permutation(rows)
    return dict(zip(ids.take(rows).to_pylist(), rows.tolist(), strict=True))


def _prepare_items(
    folder: Path, store: Store, plan: Plan, given: str | PathLike[str] | None
) -> tuple[str, ...]:
    """Copy the pending rows' images, from the folder `given` or else the study's, and say what is amiss."""
    root = find_root(store, folder) if given is None else Path(given).resolve()
    notes = follow_root(store, root) if root and given is not None else ()
    return notes + copy_images(store, [*load_items(store, plan.shared, store.pending())], root)


def _stopped(loop: StudyLoop, plan: Plan) -> str:
    if isinstance(loop, Evaluation) and (reason := plan.settings.stops_early and loop.result().stopped):
        return reason
    if isinstance(loop, Comparison) and loop.stopping and loop.history and loop.settled():
        return "settled"
    spent = plan.settings.budget == loop.spent and len(loop.history) < len(plan.shared.ids)
    return "budget" if spent else "exact"
