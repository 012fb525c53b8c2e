"""A file of labels that are already owned, set against a new study's rows."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from alframe.core import History
from alframe.data import Pool
from alframe.data.shared_columns import check_columns
from alframe.errors import InputError
from alframe.labelling.handout.items import image_columns
from alframe.labelling.initial import InitialLabels
from alframe.labelling.plan import Plan
from alframe.labelling.preferences import LEFT
from alframe.labelling.recording import label_studio
from alframe.labelling.recording.answers import ID, LAYOUT, Answers, read_answers
from alframe.labelling.recording.labels import LABEL, read_labels
from alframe.labelling.recording.texts import mismatches
from alframe.labelling.settings import MAX_BUDGET
from alframe.labelling.store import Response
from alframe.metrics.answers import OfAnswers
from alframe.tables import Columns
from alframe.tables.align import rows_of
from alframe.tables.classes import are_numbers, named_classes
from alframe.tables.formats import read_table
from alframe.tables.ids import find_ids
from alframe.tables.names import meaning
from alframe.tables.reading import predictions_in
from alframe.tables.table import Table, as_text, column_called


def read_known(plan: Plan, source: Any, at_random: bool, predictions: Any, columns: Columns) -> InitialLabels:
    """The labels in `source`, which is anything that `record` takes, or else the `predictions` themselves."""
    if (models := len(plan.models)) > 1:
        raise InputError(f"known labels are for a study of one model, and this one compares {models}")
    by_index = isinstance(predictions, Pool) and [*predictions.keys.names] == ["index"]
    if by_index and isinstance(source, pd.Series):
        source = source.set_axis(predictions.locate(source, "known")[0].numpy())  # the study numbers its rows
    own = _is_same(source, predictions)
    answers, faults = _own(plan, source, columns) if own else _matched(plan, source, columns.id_column)
    table = answers.table
    if plan.settings.classes and not plan.settings.multilabel:
        table = _by_name(table, columns.classes or table.classes)
    given = read_labels(table, {}, plan.settings, answers.faults)
    answers.add_faults(faults, given)
    answers.collect(
        {row: Response(name, label=given[row]) for row, name in answers.ids.items() if given[row]}
    )
    answers.check()
    labels = {response.id: response.label for response in answers.responses.values()}
    if not 0 < len(labels) <= MAX_BUDGET:
        raise InputError(f"{table.source} has {len(labels):,} labels, and a study takes 1 to {MAX_BUDGET:,}")
    rows = torch.from_numpy(rows_of(as_text([*labels]), plan.shared.ids))
    history = History.known(rows, len(plan.shared.ids), at_random, plan.settings.seed)
    origin = hashlib.sha256(json.dumps([at_random, sorted(labels.items())]).encode()).hexdigest()
    return InitialLabels(history, len(labels), None, Path(table.source).name, origin, labels)


def _by_name(table: Table, classes: Sequence[str]) -> Table:
    """With the names of `classes` for labels that only number them, as the predictions may."""
    column = table.find(*LABEL) or "label"
    if any(are_numbers([name]) for name in classes) or not table.is_flat(column):
        return table
    numbered: dict[Any, str] = {Decimal(place): name for place, name in enumerate(classes)}
    cells = [numbered.get(meaning(cell), cell) for cell in table.text(column).to_pylist()]
    return replace(table, columns={column: as_text(cells)})


def _is_same(source: Any, predictions: Any) -> bool:
    paths = all(isinstance(one, str | PathLike) for one in (source, predictions))
    return Path(source).resolve() == Path(predictions).resolve() if paths else source is predictions


def _own(plan: Plan, source: Any, columns: Columns) -> tuple[Answers, dict[int, str]]:
    """The predictions' own column of labels. A pipeline's or timm's `label` is its prediction."""
    scored = not isinstance(plan.metric, OfAnswers)
    table = read_table(source, columns.layout(scored))
    roles = predictions_in(table, plan.metric.regression, columns, scored).roles
    if not (roles and (column := roles.label)):
        besides = " besides its predictions" * bool(table.find(*LABEL))
        raise InputError(f"{table.source} has no column called label{besides}, so it has no known labels")
    answers, own = Answers(table.only(column), dict(enumerate(plan.shared.ids.to_pylist()))), [*roles.scores]
    # Flags follow the file's own columns, which the study may have put in order.
    if plan.settings.multilabel and own:
        given = columns.classes or table.classes or plan.settings.classes or ()
        settings = replace(plan.settings, classes=named_classes(own, given, True, table.source))
        sets = as_text(read_labels(answers.table, {}, settings, answers.faults))
        answers.table = replace(table, columns={column: sets})
    return answers, {}


def _matched(plan: Plan, source: Any, id_column: str | None) -> tuple[Answers, dict[int, str]]:
    """The table with each row's id, and why any row is not one of the pool's.

    The ids may have the name that they have among the predictions.
    """
    (usual, labels), shared = LAYOUT.patterns, plan.shared
    patterns = (f"{re.escape(id_column)}|{usual}" if id_column else usual, labels)
    if not len(table := read_answers(source, replace(LAYOUT, patterns=patterns))):
        raise InputError(f"{table.source} has no labels")
    if plan.settings.pair and table.find(LEFT):
        raise InputError(
            f"{table.source} has another study's sides: give as each label the better column's name, or tie"
        )
    column = id_column and id_column.lower() != "id" and column_called(table.columns, id_column)
    table = table if column else label_studio.with_row_ids(table, lambda: shared)
    column = column or table.find(*ID) or "id"
    ids, unknown = find_ids(table, column, set(shared.ids.to_pylist()), lambda: shared.ids)
    rows, shown = rows_of(as_text([*ids.values()]), shared.ids), plan.settings.shown
    paths = label_studio.shared_with(table.take([*ids]), shared)
    images = {name: shared.columns[name] for name in image_columns(shared, [*paths])}
    check_columns(paths, images, rows, True, f"{table.source} and the predictions")
    texts = {
        name: dict(zip(ids.values(), shared.columns[name].take(rows).to_pylist(), strict=True))
        for name in shown
        if name in shared.columns and name not in image_columns(shared, shown)
    }
    return Answers(table, ids), unknown | mismatches(table, ids, texts)
