"""From a table to a model's predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from alframe.errors import InputError, RowError
from alframe.tables import classes as named
from alframe.tables.columns import Columns
from alframe.tables.formats import read_table
from alframe.tables.lists import with_vectors
from alframe.tables.names import ClassNames
from alframe.tables.predictions import BY_CLASS, Predictions, check_ids
from alframe.tables.ranked import best_of_ranked
from alframe.tables.roles import ID, LABEL, Roles, possible_ids
from alframe.tables.scores import read_proxies, scale_ends
from alframe.tables.sets import parse_sets
from alframe.tables.table import GAPS, Table, as_text, holds_lists
from alframe.wording import command, listed, quoted

TOTALS = ("total", "totals", "grand total", "sum", "average", "mean")
USUAL = Columns()


def read_predictions(
    source: str | Path | pd.DataFrame,
    regression: bool | None = None,
    columns: Columns = USUAL,
    scored: bool = True,
) -> Predictions:
    """Read a CSV, TSV, xlsx, Parquet, JSON Lines or npz file, or a DataFrame. True labels are left behind.

    Args:
        regression: whether a column of predictions holds quantities, where the file leaves that unclear.
        scored: False if the metric reads only the labels, so that the file needs no predictions.
    """
    return predictions_in(read_table(source, columns.layout(scored)), regression, columns, scored)


def predictions_in(
    table: Table, regression: bool | None, columns: Columns, scored: bool = True
) -> Predictions:
    if not len(table):
        raise InputError(f"{table.source} has no rows")
    if not columns.multilabel:
        table, columns = best_of_ranked(table, columns)
    table = with_vectors(table, columns)
    roles = Roles.of(table, columns, scored)
    ids = as_text(np.arange(len(table))) if roles.id is None else check_ids(table, roles.id)
    if (last := ids[-1].as_py()).lower().rstrip(":") in TOTALS:
        raise table.fault(
            len(ids) - 1, f"{quoted(last)} looks like a summary, not a row: remove or rename it"
        )
    classes: tuple[str, ...] | None
    if columns.multilabel:
        classes, outputs = _sets(table, roles, columns)
    else:
        classes, roles = _classes(table, roles, regression, columns)
        outputs = _singles(table, roles, classes)
    blocks = dict(roles.blocks)
    if proxies := [*blocks.pop("proxies", ())]:
        outputs["proxies"] = read_proxies(table, proxies, columns)
    outputs |= {name: _matrix(table, name, block, classes) for name, block in blocks.items()}
    used = {*roles.used} - {column for name, column in roles.singles.items() if name not in outputs}
    rest = [name for name in table.without(used).columns if name.lower() not in ("", *LABEL)]
    others = {name: table.text(name) for name in rest if table.is_flat(name)}
    arrays = {name: table.columns[name] for name in rest if holds_lists(table.columns[name])}
    remarks = _remarks(table, roles, classes, False if columns.multilabel else regression)
    scales = scale_ends(proxies, columns)
    predictions = Predictions(
        ids, outputs, classes, others, roles, remarks, columns.multilabel, scales=scales, arrays=arrays
    )
    if classes and (given := columns.classes or table.classes):
        names = named.named_classes(classes, given, bool(columns.prob_columns), table.source)
        predictions = replace(predictions, classes=tuple(names)).with_classes(named.widened((), given))
    elif classes:
        predictions = predictions.with_classes(named.sort_classes(classes))
    _check(predictions, table, roles)
    return predictions


def _classes(
    table: Table, roles: Roles, regression: bool | None, columns: Columns
) -> tuple[tuple[str, ...] | None, Roles]:
    """The classes as the file has them, or None for quantities; and the roles, with a lone column's class."""
    column, given = roles.singles.get("predictions"), columns.classes or table.classes
    if "" in roles.scores:
        raise InputError(f"{table.source}: the column {roles.scores['']!r} must end in the name of a class")
    if len(roles.scores) == 1:
        ((key, scores),) = roles.scores.items()
        if len(given) == 2 and not ClassNames(["0", *given]).meant(key):
            key = given[1]
        pair, own = named.pair_with(
            key, given or (named.classes_in(table, column) if column else ()), table.source
        )
        block = {"probs" if "probs" in roles.blocks else "logits": {own: scores}}
        return pair, replace(roles, blocks=roles.blocks | block)
    if roles.scores or column is None:
        return named.widened((), roles.scores) or None, roles
    if regression is None and "uncertainty" in roles.singles and "confidence" not in roles.singles:
        regression = True
    named.refuse_nested(table, column)
    if given or not named.holds_quantities(table, column, "confidence" in roles.singles, regression):
        return named.widened(
            tuple(roles.blocks.get("helper_probs", ())), named.classes_in(table, column)
        ), roles
    return None, roles


def _singles(table: Table, roles: Roles, classes: Sequence[str] | None) -> dict[str, np.ndarray]:
    """The predictions, with the confidence in classes or the uncertainty of quantities."""
    outputs = {}
    for name, column in roles.singles.items():
        if name == "predictions" and classes is not None:
            outputs[name] = named.class_places(table, column, classes)
        elif not roles.predicts or name != ("confidence" if classes is None else "uncertainty"):
            outputs[name] = table.numbers(column)
    return outputs


def _sets(table: Table, roles: Roles, columns: Columns) -> tuple[tuple[str, ...], dict[str, np.ndarray]]:
    """The classes of a multi-label file, and the predictions if it has a column of them."""
    classes, outputs = named.widened((), roles.scores), {}
    if column := roles.singles.get("predictions"):
        given = columns.classes or table.classes
        names = named.named_classes(classes, given, True, table.source) if classes and given else classes
        found, outputs["predictions"] = parse_sets(table, column, names or given)
        classes = classes or found
    if len(classes) < 2:
        raise InputError(f"{table.source} has under two classes, so leave out --multilabel")
    return classes, outputs


def _matrix(table: Table, name: str, block: Mapping[str, str], classes: Sequence[str] | None) -> np.ndarray:
    """The columns of a block side by side; if they are one a class, then in the order of `classes`."""
    values = table.matrix([*block.values()])
    if name not in BY_CLASS:
        return values
    places = ClassNames(classes or ()).places([*block]).tolist()
    if len(block) == 1 and len(classes or ()) == 2 and places != [-1]:
        other = np.zeros_like(values) if name == "logits" else 1 - values
        values, places = np.hstack([values, other]), [places[0], 1 - places[0]]
    if sorted(places) != list(range(len(classes or ()))):
        raise InputError(f"{table.source}: the helper_prob_ columns must name the model's own classes")
    return values if places == sorted(places) else values[:, np.argsort(places)]


def _remarks(
    table: Table, roles: Roles, classes: Sequence[str] | None, regression: bool | None
) -> tuple[str, ...]:
    """What a user should know of how the file was read, with the flag that would change it."""
    remarks = []
    if roles.id is None:
        likely = next(possible_ids(table.without(roles.used)), None)
        other = f", unless you say {command('--id-column', likely)}" if likely else ""
        remarks.append(f"There is no id column, so rows are numbered from 0{other}.")
    elif roles.id.lower() not in ID:
        remarks.append(
            f"Ids are from {quoted(roles.id) if roles.id else 'the first column, which has no name'}."
        )
    if regression is None and not roles.scores and (column := roles.singles.get("predictions")):
        if classes is None and ((values := table.numbers(column)) >= 0).all() and (values <= 1).all():
            remarks.append(f"If these are probabilities, say {command('--prob-columns', column)}.")
        elif (
            classes
            and "confidence" not in roles.singles
            and all(name.lstrip("-").isdecimal() for name in classes)
            and not {*classes} <= {"-1", "0", "1"}
        ):
            remarks.append("These whole numbers are taken as classes: for quantities, say --metric mae.")
    if proxies := roles.blocks.get("proxies"):
        remarks.append(f"The {'proxies are' if len(proxies) > 1 else 'proxy is'} {listed([*proxies])}.")
    if gaps := [name for name in classes or () if name.lower() in GAPS and not roles.scores]:
        remarks.append(f"{quoted(gaps[0])} is taken as a class, and not as a missing prediction.")
    if classes and any("|" in name for name in classes):
        remarks.append("If | joins a row's several classes, say --multilabel.")
    if len(roles.scores) == 1:
        ((name, column),) = roles.scores.items()
        remarks.append(f"The column {quoted(column)} is for the class {quoted(name)}.")
    return tuple(remarks)


def _check(predictions: Predictions, table: Table, roles: Roles) -> None:
    """Build the pool, which checks the numbers, and put any fault in terms of columns and lines."""
    try:
        predictions.pool  # noqa: B018
    except RowError as error:
        fault = f"{roles.singles.get(error.name, error.name)} {error.fault}"
        if error.name in ("probs", "helper_probs"):
            fault = _probability_fault(table.take([error.row]), [*roles.blocks[error.name].values()])
        raise table.fault(error.row, fault) from error
    except InputError as error:
        raise InputError(f"{table.source}: {error}") from error


def _probability_fault(row: Table, columns: Sequence[str]) -> str:
    """Why one row's cells are not the probabilities of its classes."""
    values = row.matrix(columns)[0]
    for column, value in zip(columns, values, strict=True):
        if not 0 <= value <= 1:
            advice = (
                "; logits go in logit_<class> columns, and per cent needs its %" if np.isfinite(value) else ""
            )
            return f"{column} is {value:g}, which is not a probability{advice}"
    cause = "a class has no column" if values.sum() < 1 else "a column is not a class"
    if np.allclose(values, values.round(1)) and abs(values.sum() - 1) < 0.05 * len(values):
        cause = f"one decimal is too few, or {cause}"
    return (
        f"the probabilities in {listed(columns, 4)} add up to {values.sum():.3g}, not 1: perhaps {cause}; "
        "if a row may have any number of classes, say --multilabel"
    )
