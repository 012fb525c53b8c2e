"""Documents ranked for a query. The scores are trec_eval's: ndcg_cut, recall and recip_rank."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from torch import Tensor

from alframe.data.kind import Kind
from alframe.data.names import as_number
from alframe.errors import InputError
from alframe.metrics.by_row import RowMean

Ranked = tuple[str, ...]
Grades = dict[str, float]


def ndcg(depth: int | None, ranked: Ranked, grades: Grades) -> float:
    def gain(found: Iterable[float]) -> float:
        return sum(grade / math.log2(place) for place, grade in enumerate(found, 2) if grade > 0)

    ideal = gain(sorted(grades.values(), reverse=True)[:depth])
    return gain(grades.get(document, 0) for document in ranked[:depth]) / (ideal or 1)


def recall(depth: int | None, ranked: Ranked, grades: Grades) -> float:
    relevant = {document for document, grade in grades.items() if grade > 0}
    return len(relevant.intersection(ranked[:depth])) / (len(relevant) or 1)


def mrr(depth: int | None, ranked: Ranked, grades: Grades) -> float:
    return next((1 / place for place, one in enumerate(ranked[:depth], 1) if grades.get(one, 0) > 0), 0.0)


SCORES = {score.__name__: score for score in (ndcg, recall, mrr)}


class Ranking(Kind):
    """A prediction is document ids, best first, or a dict from id to score. A label maps ids to grades.

    A document is relevant if its grade is above 0, and one with no grade is not. The ids 7 and "7" are one.
    """

    kind, assumes = "ranking", ""
    metrics = (
        RowMean("ndcg@10", kind, partial(ndcg, 10)),
        RowMean("recall@10", kind, partial(recall, 10)),
        RowMean("mrr", kind, partial(mrr, None)),
    )

    def code(self, label: Any) -> Grades:
        if not isinstance(label, Mapping):
            raise InputError(f"is {label!r:.60}, which is not a dict from a document's id to its grade")
        grades = dict(zip(_ids(label), map(as_number, label.values()), strict=True))
        if not all(map(math.isfinite, grades.values())):
            document = next(document for document, grade in grades.items() if not math.isfinite(grade))
            raise InputError(f"has no finite number for the document {document!r}")
        return grades

    def prediction(self, output: Any) -> Ranked:
        if isinstance(output, Mapping):  # trec_eval breaks ties by id, the last first
            scores = self.code(output)
            return tuple(sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True))
        output = output.tolist() if isinstance(output, np.ndarray | Tensor) else output
        if isinstance(output, str) or not isinstance(output, Sequence):
            raise InputError(f"is {output!r:.60}, which is not a list of document ids, best first")
        return _ids(output)

    def metric(self, name: str) -> RowMean | None:
        score, cut, depth = name.partition("@")
        if score not in SCORES or (cut and not (depth.isdecimal() and int(depth))):
            return None
        return RowMean(name, self.kind, partial(SCORES[score], int(depth) if cut else None))

    def examples(self, prediction: Ranked) -> list[Grades]:
        return [dict.fromkeys(prediction[:1], 1.0), {}]


def _ids(documents: Collection[Any]) -> Ranked:
    for kind, document in dict(zip(map(type, documents), documents, strict=True)).items():
        if not issubclass(kind, str | Integral) or kind is bool:
            raise InputError(f"has the id {document!r:.60}, which is neither text nor a whole number")
    if len({*(ids := tuple(map(str, documents)))}) < len(ids):
        raise InputError(f"has the document {Counter(ids).most_common(1)[0][0]!r} twice")
    return ids
