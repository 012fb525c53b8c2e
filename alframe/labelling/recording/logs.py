"""A new model's logs from lm-evaluation-harness, as the answers of a benchmark's study."""

from pathlib import Path

import numpy as np

from alframe.errors import InputError
from alframe.labelling.store import Store
from alframe.progress import progress
from alframe.tables.benchmark import DIGEST
from alframe.tables.harness import find_logs, read_log, task_of
from alframe.tables.table import Table, as_text, listed, quoted
from alframe.wording import counted


def read_logged_answers(source: Path, store: Store) -> tuple[Table, tuple[str, ...]]:
    """The scores of the documents that were asked for, and what their owner should know of the rest."""
    found, scores, asked = find_logs([source]), store.settings().scores, store.asked()
    if not scores:
        raise InputError(f"{source} is from lm_eval, but this study was not started from its logs")
    paths = [path for path in found if task_of(path) in scores]
    if not paths:
        raise InputError(f"{source} has no log of this study's tasks, {listed([*scores])}")
    if len(models := sorted({path.resolve().parent.name for path in paths})) > 1:
        raise InputError(
            f"{source} has the logs of several models, {listed(models)}: give one model's folder"
        )
    digests = dict(zip(store.ids().to_pylist(), store.column(DIGEST).to_pylist(), strict=True))
    answers, others = [], set()
    for path in progress(paths, "reading logs"):
        for name, document in read_log(path, [scores[task_of(path)]]).documents.items():
            if digests.get(name) != document.digest:
                raise InputError(
                    f"{path}, line {document.line}: the document {quoted(name)} is not the one in the "
                    "earlier models' logs, so this is another version of the task; nothing was stored"
                )
            if name in asked:
                answers.append((name, repr(document.score), int(name.rpartition("/")[2])))
            else:
                others.add(name)
    if not answers:
        raise InputError(f"{source} has none of the documents that were asked for: give lm_eval --samples")
    ids, labels, places = zip(*answers, strict=True)
    columns = {"id": as_text(ids), "label": as_text(labels)}
    notes = [f"Left out {counted(len(others), 'document')} that the study did not ask for."] * bool(others)
    if earlier := sorted({answer.source for answer in store.answers()} - {*models}):
        notes.append(f"Earlier answers came from {listed(earlier)}: all must be of one and the same model.")
    return Table(str(paths[0].resolve().parent), columns, np.array(places), "document"), tuple(notes)
