"""The labels that a study starts with: known beforehand, or carried from an earlier model's study."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa

from alframe.core import History
from alframe.labelling.store import INITIAL, ImageCopy, Store
from alframe.tables import Predictions
from alframe.wording import counted


@dataclass(frozen=True, eq=False)
class InitialLabels:
    """The start of a study's history.

    Attributes:
        known: how many of its rows, from the first, no budget counts.
        earlier: the model that they were bought for, on this study's rows; and where each row was among
            its own, or -1.
        source: the name of the file or study that they came from.
        origin: identifies that, so that the command which started the study can be run again.
        name: of the earlier model, if it has one.
        labels, images: until they are stored.
    """

    history: History = field(default_factory=History)
    known: int = 0
    earlier: tuple[Predictions, np.ndarray] | None = None
    source: str = ""
    origin: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    images: tuple[ImageCopy, ...] = ()
    name: str | None = None

    @property
    def model(self) -> str:
        """The earlier model, as a sentence names it."""
        return f"“{self.name}” from “{self.source}”" if self.name else f"the model of “{self.source}”"

    @property
    def spent(self) -> int:
        """How much of a budget they have taken."""
        return len(self.history) - self.known

    @classmethod
    def load(cls, store: Store, ids: pa.Array) -> Self:
        if (kept := store.document(INITIAL)) is None:
            return cls()
        earlier = None
        if model := kept["earlier"]:
            outputs, classes = store.get_arrays(model["arrays"]), model["classes"] and tuple(model["classes"])
            places = outputs.pop("places")
            earlier = Predictions(ids, outputs, classes, multilabel=store.settings().multilabel), places
        history = History.asking(store.queries()[: kept["queries"]], len(ids))
        return cls(
            history, kept["known"], earlier, kept["source"], kept["origin"], name=model and model.get("model")
        )

    def put(self, store: Store, ids: pa.Array) -> None:
        """Store them as the study's first draws and answers."""
        for query in self.history.queries:
            rows = query.require_rows().numpy()
            store.add_query(query, dict(zip(ids.take(rows).to_pylist(), rows.tolist(), strict=True)))
        store.add_answers(self.labels, self.source)
        for copy in self.images:
            store.add_image(copy)
        earlier = self.earlier and {
            "model": self.name,
            "classes": self.earlier[0].classes,
            "arrays": store.put_arrays({**self.earlier[0].outputs, "places": self.earlier[1]}),
        }
        counts = {"queries": len(self.history.queries), "answers": len(self.labels), "known": self.known}
        store.put_document(
            INITIAL, counts | {"earlier": earlier, "source": self.source, "origin": self.origin}
        )

    def remarks(self, budget: int) -> list[str]:
        labels = f"{counted(len(self.labels), 'label')} from {self.source}"
        if self.earlier is None:
            at_random = self.history.queries[0].probabilities is None
            how = "as a random sample" if at_random else "each for its own row alone"
            return [f"Took {labels}, {how}. The budget counts only new ones."]
        said = [f"Took over {labels}. A model that was tuned on them voids the interval."]
        if waiting := len(self.history) - len(self.labels):
            said.append(f"It had {counted(waiting, 'row')} pending, which must now be recorded here.")
        if (added := int((self.earlier[1] < 0).sum())) and budget == self.spent:
            said.append(
                f"It never had {added:,} of these rows, so there is no estimate without a larger --budget."
            )
        return said
