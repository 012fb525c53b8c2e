"""A model's likeliest few classes, as timm's inference.py writes them.

Its prob_0 is the probability of the class in index_0 or label_0, and not that of the class 0.
"""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alframe.errors import InputError
from alframe.tables.classes import INTEGER, sort_classes
from alframe.tables.columns import PREDICTION, Columns
from alframe.tables.lists import by_place
from alframe.tables.table import Table, as_text, looks_numeric

STEMS = ("index", "label", "prob", "logit")
RANK = re.compile(rf"(?i)({'|'.join(STEMS)})([._]\d+)?")


def best_of_ranked(table: Table, columns: Columns) -> tuple[Table, Columns]:
    """If `table` ranks classes, the same with the best alone, and the flags that say where it is."""
    if columns.prob_columns or not {"filename", "index_0", "label_0"} & {*map(str.lower, table.columns)}:
        return table, columns
    ranks = {stem: found for stem in STEMS if (found := _ranks(table, stem))}
    asked = [stem for stem in STEMS[:2] if columns.prediction_column in (stem, f"{stem}_0")]
    stem = next((stem for stem in asked or STEMS[:2] if stem in ranks), None)
    scores = ranks.get("prob") or ranks.get("logit") or []
    other = table.find(*PREDICTION) or (columns.prediction_column and not asked)
    if other or not scores or not _descending(table, scores):
        return table, columns
    if stem is None and len(scores) > 2 and len(table) > 2:
        raise InputError(
            f"{table.source} has probabilities in falling order, like a top-k that names no classes: "
            "run timm with --include-index, or if they are one a class, name them with --prob-columns"
        )
    if stem is None:
        return table, columns
    lone = len(ranks[stem]) == 1 and not table.find(f"{stem}_0")
    if lone and (len(scores) > 1 or (not asked and _unclear(stem, ranks))):
        return table, columns
    names = {key: table.find(f"{key}_0", key) or key for key in (stem, "prob") if key in ranks}
    rest = table.without([name for name in table.columns if RANK.fullmatch(name)])
    cells = pa.chunked_array(map(as_text, ranks[stem]))
    seen = pc.replace_substring_regex(cells, INTEGER, r"\1").unique().to_pylist()
    best = {**rest.columns, **{name: ranks[key][0] for key, name in names.items()}}
    if columns.id_column is None and not table.find("id"):
        columns = replace(columns, id_column=table.find("filename"))
    columns = replace(columns, prediction_column=names[stem], confidence_column=names.get("prob"))
    return replace(table, columns=best, classes=tuple(sort_classes(sorted(seen)))), columns


def _ranks(table: Table, stem: str) -> list[pa.Array]:
    """A column for each rank, from numbered columns or from one column of lists."""
    for mark in "_.":
        numbered: list[pa.Array] = []
        while name := table.find(f"{stem}{mark}{len(numbered)}"):
            numbered.append(table.columns[name])
        if numbered:
            return numbered
    return by_place(table, name) if (name := table.find(stem)) else []


def _descending(table: Table, scores: list[pa.Array]) -> bool:
    ranked = replace(table, columns={f"prob_{rank}": cells for rank, cells in enumerate(scores)})
    return bool((np.diff(ranked.matrix([*ranked.columns]), axis=1) <= 0).all())


def _unclear(stem: str, ranks: dict[str, list[pa.Array]]) -> bool:
    """Whether a lone `label` may be the truth, or a lone `index` the row's own number."""
    distinct = as_text(ranks[stem][0]).unique()
    if stem == "label":
        return len(distinct) <= 2 or bool(looks_numeric(distinct).any())
    return distinct.to_pylist() == [str(row) for row in range(len(ranks[stem][0]))]
