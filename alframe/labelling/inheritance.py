"""What a study starts with besides its predictions: known labels, or all that an earlier study has."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import torch

from alframe.core import Pool, Query
from alframe.labelling.store import INHERITED, Copy, Store
from alframe.tables import Predictions


@dataclass(frozen=True, eq=False)
class EarlierModel:
    """The model whose study this one took over.

    Attributes:
        predictions: on the study's rows. Those that it never saw hold a copy of its first.
        places: where each of the study's rows was among its own, or -1.
    """

    name: str
    predictions: Predictions
    places: np.ndarray

    def among(self, classes: list[str] | None) -> tuple[Pool, torch.Tensor]:
        return self.predictions.with_classes(classes).pool, torch.tensor(self.places)


@dataclass(frozen=True, eq=False)
class Inheritance:
    """Draws and labels that a study starts with.

    Attributes:
        known: how many of the queries' rows, from the first, were known beforehand.
        origin: tells where it came from, so that the command which started the study can be run again.
        source: the name of that file or study.
        labels, images: until they are stored.
    """

    queries: tuple[Query, ...] = ()
    known: int = 0
    at_random: bool = False
    earlier: EarlierModel | None = None
    origin: str = ""
    source: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    images: tuple[Copy, ...] = ()

    def __len__(self) -> int:
        return sum(map(len, self.queries))

    @classmethod
    def load(cls, store: Store, ids: pa.Array) -> Self:
        if (kept := store.document(INHERITED)) is None:
            return cls()
        earlier = None
        if model := kept["earlier"]:
            outputs, classes = store.get_arrays(model["arrays"]), model["classes"] and tuple(model["classes"])
            places = outputs.pop("places")
            predictions = Predictions(ids, outputs, classes, multilabel=store.settings().multilabel)
            earlier = EarlierModel(model["name"], predictions, places)
        queries = tuple(store.queries()[: kept["queries"]])
        return cls(queries, kept["known"], kept["at_random"], earlier, kept["origin"], kept["source"])

    def put(self, store: Store, ids: pa.Array) -> None:
        """Store it as the study's first draws and answers."""
        if not self.origin:
            return
        for query in self.queries:
            rows = query.require_rows().numpy()
            store.add_query(query, dict(zip(ids.take(rows).to_pylist(), rows.tolist(), strict=True)))
        store.add_answers(self.labels, self.source)
        for copy in self.images:
            store.add_image(copy)
        earlier = self.earlier and {
            "name": self.earlier.name,
            "classes": self.earlier.predictions.classes,
            "arrays": store.put_arrays({**self.earlier.predictions.outputs, "places": self.earlier.places}),
        }
        counts = {"queries": len(self.queries), "answers": len(self.labels), "known": self.known}
        about = {"at_random": self.at_random, "origin": self.origin, "source": self.source}
        store.put_document(INHERITED, counts | about | {"earlier": earlier})
