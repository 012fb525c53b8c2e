"""Made studies.tar.xz and studies.json, when run with alframe 0.1.0 (commit 59a0f6d). Do not run it again.

Each study has 120 rows, and was drawn as 16 rows and then 8 more, or in batches of 12 where it stops.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy import special

from alframe import Study

ROWS, NEXT_BUDGET = 120, 40
IDS = [f"{row:03d}" for row in range(ROWS)]
random = np.random.default_rng(0)


def table(**columns):
    sites = np.where(np.arange(ROWS) % 4, "town", "farm")
    return pd.DataFrame({"id": IDS, **columns, "text": [f"pet {name}" for name in IDS], "site": sites})


def classifier(logits, classes):
    probs = special.softmax(logits, axis=1)
    return table(**{f"prob_{name}": probs[:, column] for column, name in enumerate(classes)})


PETS, MAIL = np.array(["bird", "cat", "dog"]), np.array(["ham", "spam"])
logits = 1.5 * random.normal(size=(ROWS, 3))
noisy = logits + random.gumbel(size=logits.shape)
pets, mail = classifier(logits, PETS), classifier(logits[:, :2], MAIL)
rivals = {name: classifier(logits + 2 * random.normal(size=logits.shape), PETS) for name in ("new", "third")}
votes = table(prediction=PETS[logits.argmax(1)])
sure = votes.assign(confidence=special.softmax(logits, axis=1).max(1))
prices = table(prediction=logits[:, 0] + 5, uncertainty=np.abs(logits[:, 1]))
truths = {
    "pets": PETS[noisy.argmax(1)],
    "foxes": np.where(np.arange(ROWS) % 7, PETS[noisy.argmax(1)], "fox"),
    "mail": MAIL[noisy[:, :2].argmax(1)],
    "digits": noisy.argmax(1),
    "prices": (logits[:, 0] + 5 + logits[:, 1] * random.normal(size=ROWS)).round(3),
}
KINDS = {
    "error": (pets, "pets", {}),
    "accuracy": (pets, "pets", {"metric": "accuracy", "level": 0.8, "seed": 3}),
    "cross_entropy": (pets, "pets", {"metric": "cross_entropy"}),
    "top_2": (pets, "pets", {"metric": "top_2"}),
    "binary_f1": (mail, "mail", {"metric": "f1"}),
    "one_class_recall": (pets, "pets", {"metric": "recall:cat"}),
    "macro_f1": (pets, "pets", {"metric": "f1_macro"}),
    "regression": (prices, "prices", {}),
    "squared_error": (prices.drop(columns="uncertainty"), "prices", {"metric": "mse"}),
    "confidence_only": (sure, "pets", {}),
    "numbered_classes": (table(prediction=logits.argmax(1)), "digits", {"metric": "error"}),
    "added_class": (votes, "foxes", {"add_classes": ["fox"]}),
    "comparison": ({"old": pets, "new": rivals["new"]}, "pets", {}),
    "comparison_of_three": ({"old": pets, **rivals}, "pets", {"metric": "brier"}),
    "spread": (pets, "pets", {"spread": "site"}),
    "spread_predicted": (pets, "pets", {"spread": "predicted"}),
    "precision": (pets, "pets", {"precision": 0.1, "batch_size": 12}),
    "threshold": (pets, "pets", {"threshold": 0.3, "batch_size": 12}),
    "sequence": (pets, "pets", {"estimator": "sequence"}),
    "random_sequence": (pets, "pets", {"strategy": "random", "estimator": "sequence"}),
    "difference": (pets, "pets", {"strategy": "random", "estimator": "difference"}),
    "quadrature": (prices, "prices", {"strategy": "herding", "estimator": "quadrature"}),
    **{
        name: (pets, "pets", {"strategy": name})
        for name in ("stratified", "importance", "random", "herding", "uncertainty")
    },
    "pending": (pets, "pets", {}),
    "pending_f1": (mail, "mail", {"metric": "f1"}),
    "pending_precision": (pets, "pets", {"precision": 0.1, "batch_size": 12}),
    "corrections": (pets, "pets", {}),
    "images": (pets.assign(image="pet.png"), "pets", {}),
}


def answer(study, truth, part=slice(None)):
    study.record({name: truth[name] for name in study.pending[part]})


def findings(study):
    found = study.estimate().to_dict()
    parts = {"": found, **found.get("pairs", {}), **found.get("groups", {})}
    return {name: [part["value"], part["low"], part["high"]] for name, part in parts.items()}


def make(kind, folder, scratch):
    predictions, truth_name, options = KINDS[kind]
    truth, study = truths[truth_name], Study(scratch / kind)
    stops = "batch_size" in options
    study.select(predictions, 100 if stops else 16, images=scratch if kind == "images" else None, **options)
    answer(study, truth)
    study.select(budget=None if stops else 24)
    if kind == "corrections":
        first = study.pending[0]
        study.record({first: next(name for name in PETS if name != truth[first])})
        study.record({first: truth[first]}, correct=True)
    answer(study, truth, slice(None, None, 2 if kind.startswith("pending") else 1))
    (folder / kind).mkdir()
    shutil.copy(study.folder / "study.sqlite", folder / kind)

    pins = {"truth": truth_name, "labels": len(study.labels), "answers": len(study.history)}
    pins |= {"pending": study.pending, "findings": findings(study)}
    if study.pending:
        answer(study, truth)
    pins["budget"] = None if stops else NEXT_BUDGET
    pins["next"] = study.select(budget=pins["budget"]).pending
    answer(study, truth)
    return pins | {"next_findings": findings(study)}


if __name__ == "__main__":
    here = Path(__file__).parent
    truths = {name: dict(zip(IDS, map(str, labels), strict=True)) for name, labels in truths.items()}
    with tempfile.TemporaryDirectory() as kept, tempfile.TemporaryDirectory() as scratch:
        Image.new("RGB", (2, 2), "red").save(Path(scratch, "pet.png"))
        lines = [f'"{kind}": {json.dumps(make(kind, Path(kept), Path(scratch)))}' for kind in KINDS]
        Path(kept, "truths.json").write_text(json.dumps(truths))
        shutil.make_archive(str(here / "studies"), "xztar", kept, owner="root", group="root")
    (here / "studies.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
