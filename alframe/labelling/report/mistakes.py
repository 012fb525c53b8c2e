"""The errors that the labels have found."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from alframe.labelling.handout.items import Item, load_items
from alframe.labelling.plan import Plan
from alframe.labelling.store import Answer, Store

MOST_SHOWN = 200
MOST_QUANTITIES = 25


@dataclass(frozen=True, eq=False)
class Mistakes:
    """Each labelled row's label beside the predictions: class names, or quantities.

    Attributes:
        predictions: by model, one for each of `labels`.
        doubts: by model, its own chance of being wrong on each, if it gives one.
        count: the rows that some model gets wrong.
        worst: the places in `labels` of some of those, with their items: the most confident, or largest.
        corrections: each answer that was replaced, with the one that replaced it.
    """

    regression: bool
    labels: np.ndarray
    predictions: dict[str, np.ndarray]
    doubts: dict[str, np.ndarray]
    count: int
    worst: list[tuple[int, Item]]
    corrections: list[tuple[Answer, Answer]]

    @classmethod
    def of(cls, store: Store, plan: Plan) -> Self:
        asked, recorded, classes = store.asked(), store.labels(), plan.settings.classes
        rows = np.array([asked[name] for name in recorded], dtype=np.int64)
        labels = np.array([*recorded.values()], dtype=float if classes is None else object)
        predictions, doubts = {}, {}
        for name, model in plan.models.items():
            said = model.pool.predictions.numpy()[rows]
            predictions[name] = said if classes is None else np.array(classes, dtype=object)[said]
            if model.pool.probs is not None or model.pool.confidence is not None:
                doubts[name] = model.pool.doubt.numpy()[rows]
        if classes is None:
            gravity = np.max([abs(said - labels) for said in predictions.values()], axis=0)
        else:
            gravity = np.max(
                [(said != labels) * (2 - doubts.get(name, 1)) for name, said in predictions.items()], axis=0
            )
        count = int(np.count_nonzero(gravity))
        places = (
            (-gravity).argsort(stable=True)[: min(count, MOST_SHOWN if classes else MOST_QUANTITIES)].tolist()
        )
        ids = list(recorded)
        items = load_items(store, plan.shared, [ids[place] for place in places])
        worst = list(zip(places, items, strict=True))
        return cls(classes is None, labels, predictions, doubts, count, worst, _corrections(store.answers()))

    def confusions(self) -> Counter[tuple[str, str, str]]:
        """How often each (model, label, prediction) was seen among the errors."""
        return Counter(
            (name, label, said)
            for name, predictions in self.predictions.items()
            for label, said in zip(self.labels, predictions, strict=True)
            if label != said
        )


def _corrections(answers: list[Answer]) -> list[tuple[Answer, Answer]]:
    latest: dict[str, Answer] = {}
    pairs = []
    for answer in answers:
        if answer.id in latest:
            pairs.append((latest[answer.id], answer))
        latest[answer.id] = answer
    return pairs
