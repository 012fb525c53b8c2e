"""A file of labels that are already owned, set against a new study's rows."""

import hashlib
import json
import re
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from alframe.errors import InputError
from alframe.evaluation.reuse import Reuse
from alframe.labelling.inheritance import Inheritance
from alframe.labelling.plan import Plan
from alframe.labelling.recording.answers import ID, LAYOUT, Answers, gather, read_answers
from alframe.labelling.recording.labels import LABEL, read_labels
from alframe.labelling.settings import MAX_BUDGET
from alframe.labelling.store import Response
from alframe.metrics.answers import OfAnswers
from alframe.tables import Columns
from alframe.tables.align import rows_of
from alframe.tables.formats import read_table
from alframe.tables.ids import id_finder
from alframe.tables.table import Table, as_text, column_called


def read_known(plan: Plan, source: Any, at_random: bool, predictions: Any, columns: Columns) -> Inheritance:
    """The labels in `source`, which is anything that `record` takes, or else the `predictions` themselves."""
    if len(plan.models) > 1:
        raise InputError(
            f"known labels are for a study of one model, and this one compares {len(plan.models)}"
        )
    if _is_same(source, predictions):
        table = read_table(source, columns.layout(not isinstance(plan.metric, OfAnswers)))
        if not table.find(*LABEL):
            raise InputError(f"{table.source} has no column called label, so it has no known labels")
        answers = Answers(table, dict(enumerate(plan.shared.ids.to_pylist())))
        labels = _labels(answers, plan, {})
    else:
        table = _read(source, columns.id_column)
        answers, strangers = _matched(table, plan, columns.id_column)
        labels = _labels(answers, plan, strangers)
    if not 0 < len(labels) <= MAX_BUDGET:
        raise InputError(f"{table.source} has {len(labels):,} labels, and a study takes 1 to {MAX_BUDGET:,}")
    rows = torch.from_numpy(rows_of(as_text([*labels]), plan.shared.ids))
    queries = Reuse.of_known(rows, len(plan.shared.ids), at_random, plan.settings.seed).queries
    origin = hashlib.sha256(json.dumps([at_random, sorted(labels.items())]).encode()).hexdigest()
    return Inheritance(queries, len(labels), at_random, None, origin, Path(table.source).name, labels)


def _is_same(source: Any, predictions: Any) -> bool:
    paths = all(isinstance(one, str | PathLike) for one in (source, predictions))
    return Path(source).resolve() == Path(predictions).resolve() if paths else source is predictions


def _read(source: Any, id_column: str | None) -> Table:
    """The ids may have the name that they have among the predictions."""
    if id_column is None:
        return read_answers(source)
    ids, labels = LAYOUT.patterns
    return read_answers(source, replace(LAYOUT, patterns=(f"{re.escape(id_column)}|{ids}", labels)))


def _matched(table: Table, plan: Plan, id_column: str | None) -> tuple[Answers, dict[int, str]]:
    """The table with the id of each of its rows, and why any has none."""
    answers, strangers = Answers(table), {}
    if not len(table):
        raise InputError(f"{table.source} has no labels")
    column = (id_column and column_called(table.columns, id_column)) or table.find(*ID) or "id"
    find_id = id_finder(table, column, set(plan.shared.ids.to_pylist()), lambda: plan.shared.ids)
    for row, cell in enumerate(table.text(column).to_pylist()):
        try:
            answers.ids[row] = find_id(cell)
        except InputError as error:
            strangers[row] = str(error)
    return answers, strangers


def _labels(answers: Answers, plan: Plan, strangers: dict[int, str]) -> dict[str, str]:
    labels = read_labels(answers.table, {}, plan.settings, answers.faults)
    answers.faults |= {row: fault for row, fault in strangers.items() if labels[row]}
    gather(
        answers, {row: Response(name, label=labels[row]) for row, name in answers.ids.items() if labels[row]}
    )
    answers.check()
    return {response.id: response.label for response in answers.responses.values()}
