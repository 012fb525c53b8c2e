"""A new model's logs from lm-evaluation-harness, as the answers of a benchmark's study."""

from pathlib import Path
from typing import Any

import numpy as np

from alframe.errors import InputError
from alframe.labelling.settings import Settings
from alframe.labelling.store import Store
from alframe.progress import progress
from alframe.tables.benchmark import DIGEST
from alframe.tables.harness import Document, Log, find_logs, read_log, short, task_of
from alframe.tables.table import Table, as_text
from alframe.wording import counted, listed, quoted

MODEL = "model"  # the study's document that says whose logs it has taken


def read_logged_answers(source: Path, store: Store) -> tuple[Table, tuple[str, ...]]:
    """The scores of the documents that were asked for, and what their owner should know of the rest."""
    found, settings, asked = find_logs([source]), store.settings(), store.asked()
    if not settings.scores:
        raise InputError(f"{source} is from lm_eval, but this study was not started from its logs")
    paths = [path for path in found if task_of(path) in settings.scores]
    if not paths:
        raise InputError(f"{source} has no log of this study's tasks, {listed([*settings.scores])}")
    summaries: dict[Any, Any] = {}
    logs = [
        read_log(path, [settings.scores[task_of(path)]], summaries)
        for path in progress(paths, "reading logs")
    ]
    _keep_to_one_model(logs, store)
    column = store.get_arrays(store.document("pool")["columns"])[DIGEST]
    digests = dict(zip(store.ids().to_pylist(), column.to_pylist(), strict=True))
    answers, others = {}, set()
    for log in logs:
        _check_run(log, settings)
        for name, document in log.documents.items():
            if digests.get(name) != document.digest and (name in digests or document.score is not None):
                raise InputError(
                    f"{log.path}, line {document.line}: the document {quoted(name)} is not the one in the "
                    "earlier models' logs, so this is another version of the task; nothing was stored"
                )
            if name in asked:
                # Of two runs that are known to be of one model, the later stands. Others must agree.
                answers[name, None if log.summary.model else log.path] = _label(log, name, document, settings)
            else:
                others.add(name)
    if not answers:
        raise InputError(f"{source} has none of the documents that were asked for: give lm_eval --samples")
    ids = [name for name, _ in answers]
    columns = {"id": as_text(ids), "label": as_text([*answers.values()])}
    places = np.array([int(name.rpartition("/")[2]) for name in ids])
    notes = [f"Left out {counted(len(others), 'document')} that the study did not ask for."] * bool(others)
    return Table(str(paths[0].resolve().parent), columns, places, "document"), tuple(notes)


def _keep_to_one_model(logs: list[Log], store: Store) -> None:
    """Logs must agree with each other and with those on record: by their summaries, or else by folder."""
    sources = [answer.source for answer in store.answers()]
    known = store.document(MODEL, {"folder": sources[-1]} if sources else {})
    for log in logs:
        own = {
            "folder": log.path.resolve().parent.name,
            **log.summary.model,
            **log.summary.prompting(log.task),
        }
        for key, value in own.items():
            if value != known.get(key, value) and not (key == "folder" and "name" in own and "name" in known):
                raise InputError(
                    f"{log.path} has the {key} {quoted(value)}, but other logs have {quoted(known[key])}: "
                    "a study cannot mix several models or settings, so give one's logs, or start another"
                )
        known |= own
    store.put_document(MODEL, known)


def _check_run(log: Log, settings: Settings) -> None:
    earlier = settings.runs.get(log.task, {})
    for key, unit, own in (
        ("shots", "shots", log.summary.shots(log.task)),
        ("size", "documents", log.summary.size(log.task)),
    ):
        if own is not None and earlier.get(key) not in (None, own):
            raise InputError(
                f"{log.path} is of a task with {own:,} {unit}, but the earlier models had {earlier[key]:,}: "
                "run the command that select prints, or start from other logs; nothing was stored"
            )


def _label(log: Log, name: str, document: Document, settings: Settings) -> str:
    total, marks = document.score or (0.0, 0)
    if settings.counts:
        return f"{np.format_float_positional(total, trim='-')} of {marks}"
    if marks != 1:
        raise InputError(
            f"{log.path}, line {document.line}: {quoted(name)} has no one number for {short(log.score)}: "
            "run it again, or start a study with --metric ratio, which leaves gaps out as nanmean does"
        )
    return repr(total)
