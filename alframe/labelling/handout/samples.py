"""What a benchmark's study hands out: the documents for lm-evaluation-harness to run."""

import json
from pathlib import Path

from alframe.labelling.handout.writing import Handout
from alframe.labelling.store import Store
from alframe.tables import Predictions
from alframe.tables.harness import samples_argument

SAMPLES = "samples.json"


class Samples(Handout):
    """One file, for `lm_eval --samples`, in place of the labellers' sheets and pages."""

    def write(self) -> None:
        self._files.write(SAMPLES, json.dumps(samples_argument(self._store.pending())) + "\n")

    def refresh(self) -> None:
        """The file stays as it is, since the harness would run the whole of a task that it lacked."""


def handout_for(folder: Path, store: Store, predictions: Predictions) -> Handout:
    return (Samples if store.settings().scores else Handout)(folder, store, predictions)
