"""Made format_2.tar.xz, format_2.json, the test sets and manual/, with alframe 0.2.0 (commit 064da85).

Do not run it again. Each study has 120 rows, and was drawn in two steps, or in batches of 12 where it stops.
"""

import json
import re
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from scipy import special

import alframe
from alframe import Study
from alframe.labelling.plan import Plan
from alframe.labelling.store import open_store

HERE, ROWS, NEXT_BUDGET = Path(__file__).resolve().parent, 120, 50
IDS = [f"{row:03d}" for row in range(ROWS)]
random = np.random.default_rng(0)


def table(**columns):
    sites, homes = np.where(np.arange(ROWS) % 4, "town", "farm"), np.arange(ROWS) // 3
    shared = {"text": [f"pet {name}" for name in IDS], "site": sites, "home": homes}
    return pd.DataFrame({"id": IDS, **columns, **shared})


def scored(probs, classes):
    return table(**{f"prob_{name}": probs[:, column] for column, name in enumerate(classes)})


PETS, MAIL = np.array(["bird", "cat", "dog"]), np.array(["ham", "spam"])
logits = 1.5 * random.normal(size=(ROWS, 3))
noisy = logits + random.gumbel(size=logits.shape)
pets, mail = scored(special.softmax(logits, 1), PETS), scored(special.softmax(logits[:, :2], 1), MAIL)
new, third = (scored(special.softmax(logits + random.normal(size=(ROWS, 3)), 1), PETS) for _ in range(2))
tags = scored(special.expit(logits), PETS)
prices = table(prediction=logits[:, 0] + 5)
stars = np.clip(np.round(3 + logits[:, 0]), 1, 5)
judged = table(
    judge=stars + random.normal(size=ROWS), other=np.where(np.arange(ROWS) % 9, noisy[:, 0], np.nan)
)
responses = table(ours=[f"yes {name}" for name in IDS], theirs=[f"no {name}" for name in IDS])
counts = random.integers(0, 4, size=(ROWS, 3))
TRUTHS = {
    "pets": PETS[noisy.argmax(1)],
    "mail": MAIL[noisy[:, :2].argmax(1)],
    "prices": (logits[:, 0] + 5 + random.normal(size=ROWS)).round(3),
    "stars": stars,
    "wins": np.round(2 * special.expit(logits[:, 0])) / 2,
    "tags": ["|".join(PETS[row]) or "(none)" for row in logits + random.logistic(size=logits.shape) > 0],
    "ratios": [f"{wrong} of {wrong + right + 1}" for wrong, right, _ in counts],
    "entities": [" ".join(map(str, row)) for row in counts],
}
TRUTHS = {name: dict(zip(IDS, map(str, labels), strict=True)) for name, labels in TRUTHS.items()}
TRUTHS["quiz"] = {f"quiz/{row}": str(float(noisy[row, 0] > 0)) for row in range(ROWS)}
KNOWN = {name: TRUTHS["pets"][name] for name in random.choice(IDS, 20, replace=False).tolist()}
RATED, STOPS = {"metric": "mean", "bounds": (1, 5)}, {"precision": 0.1, "batch_size": 12}
TEAM = {"labellers": ["ann", "bo"], "overlap": 0.5}

# Those with "from_study" come after the study that they name.
KINDS = {
    "named": (
        pets,
        "pets",
        {"name": "Pets", "instructions": "Name it.", "descriptions": {"cat": "or kitten"}},
    ),
    "known": (pets, "pets", {"known": KNOWN}),
    "known_at_random": (pets, "pets", {"known": KNOWN, "known_at_random": True}),
    "known_stopping": (pets, "pets", {"known": KNOWN, **STOPS}),
    "known_stratified": (pets, "pets", {"known": KNOWN, "strategy": "stratified"}),
    "fewer_rows": (pets[:90], "pets", {"name": "Fewer"}),
    "from": (new, "pets", {"from_study": "named"}),
    "from_known": (new, "pets", {"from_study": "known"}),
    "from_added_rows": (new, "pets", {"from_study": "fewer_rows"}),
    "from_removed_rows": (new[20:], "pets", {"from_study": "named"}),
    "from_twice": (third, "pets", {"from_study": "from"}),
    "from_stopping": (new, "pets", {"from_study": "known_stopping"}),
    "population": (pets, "pets", {"population": True}),
    "clusters": (pets, "pets", {"clusters": "home"}),
    "comparison_of_f1": ({"old": pets, "new": new}, "pets", {"metric": "f1_macro"}),
    "comparison_stopping": ({"old": pets, "new": new}, "pets", {"threshold": 0.0, "batch_size": 12}),
    "roc_auc": (mail, "mail", {"metric": "roc_auc"}),
    "ece": (pets, "pets", {"metric": "ece"}),
    "mcc": (pets, "pets", {"metric": "mcc"}),
    "sklearn": (pets, "pets", {"metric": "sklearn:cohen_kappa_score"}),
    "r2": (prices, "prices", {"metric": "r2"}),
    "ratings": (judged, "stars", {**RATED, "step": 0.5, "descriptions": {1: "useless"}}),
    "judges": (judged, "stars", {**RATED, "proxies": ["judge", "other"]}),
    "judges_spread": (judged, "stars", {**RATED, "proxies": ["judge"], "spread": "site"}),
    "judges_stopping": (judged, "stars", {**RATED, "proxies": ["judge"], **STOPS}),
    "benchmark": ("logs", "quiz", {}),
    "pair": (responses, "wins", {"pair": ["ours", "theirs"]}),
    "multilabel": (tags, "tags", {"multilabel": True}),
    "ratio": (table(), "ratios", {"metric": "ratio"}),
    "entity_f1": (table(), "entities", {"metric": "entity_f1"}),
    "team": (pets, "pets", TEAM),
    "pending_team": (pets, "pets", TEAM),
    "pending_judges": (judged, "stars", {**RATED, "proxies": ["judge"]}),
    "pending_from": (new, "pets", {"from_study": "named"}),
    "corrections": (pets, "pets", {"name": "Corrected"}),
    "images": (pets.assign(image="pet.png"), "pets", {"name": "Photos", "images": "."}),
}


def write_logs():
    for model in range(4):
        Path(f"logs/m{model}").mkdir(parents=True)
        lines = (
            {
                "doc_id": row,
                "doc": {},
                "filter": "none",
                "doc_hash": f"{row:064x}",
                "metrics": ["acc"],
                "acc": acc,
            }
            for row, acc in enumerate((logits[:, 0] + random.normal(size=ROWS) > 0).astype(float).tolist())
        )
        path = Path(f"logs/m{model}/samples_quiz_2026-03-01T10-00-00.000001.jsonl")
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))


def answer(study, truth, part=slice(None), labeller=None):
    study.record({name: truth[name] for name in study.pending[part]}, labeller=labeller)


def other_than(label):
    return next(name for name in PETS.tolist() if name != label)


def make(kind):
    predictions, truth_name, options = KINDS[kind]
    truth, study, stops = TRUTHS[truth_name], Study(kind), "stopping" in kind
    spent = {"from_twice": 44}.get(kind, 20 * ("from_study" in options))  # a budget counts carried labels
    study.select(predictions, 100 if stops else spent + 24, **options)
    answer(study, truth)
    study.select(budget=None if stops else spent + 36)
    first = study.pending[0]
    if kind == "corrections":
        study.record({first: other_than(truth[first])})
        study.record({first: truth[first]}, correct=True)
    if "team" in kind:  # they differ on one row, and ann is unsure of another
        rows = pd.DataFrame({"id": study.pending[:2], "mark": ["", "unsure"], "note": ["", "blurred"]})
        study.record(rows.assign(label=[truth[name] for name in rows.id]), labeller="ann")
        study.record({first: other_than(truth[first])}, labeller="bo")
    answer(study, truth, slice(1, None, 2) if kind.startswith("pending") else slice(None))
    Path("kept", kind).mkdir(parents=True)
    for path in (study.folder / "study.sqlite", *study.folder.glob("*.csv")):
        shutil.copy(path, Path("kept", kind))

    going = Study(shutil.copytree(Path("kept", kind), f"next/{kind}"))
    found = going.estimate().to_dict()
    pins = {
        "truth": truth_name,
        "labels": study.labels,
        "answers": len(study.history),
        "pending": study.pending,
    }
    pins |= {"value": found["value"], "disagreements": found.get("disagreements", {})}
    if going.pending:
        answer(going, truth)
    with open_store(going.folder) as store:
        plan, pins["settings"] = Plan.load(store), store.document("settings")
        sample = plan.resumed(store).history.sample(len(plan.shared.ids))
    ids = plan.shared.ids.take(sample.rows.numpy()).to_pylist()
    pins["weights"] = dict(zip(ids, sample.weights.numpy().round(9).tolist(), strict=True))
    pins["budget"] = None if stops else spent + NEXT_BUDGET
    pins["next"] = sorted(going.select(budget=pins["budget"]).pending)
    return pins


def make_test_sets():
    torch.manual_seed(0)
    model, inputs = torch.nn.Linear(4, 3), 6 * torch.randn(200, 4)
    labels = (model(inputs) + torch.randn(200, 3)).argmax(1)
    test = alframe.herd(inputs, 40, model=model)
    test.save(HERE / "unlabelled_set.npz")
    test.with_labels(labels).save(HERE / "labelled_set.npz")
    arrays = {"inputs": inputs, "labels": labels, "indices": test.indices, "weights": test.weights}
    np.savez(
        HERE / "herded_data.npz", **{name: one.numpy() for name, one in (arrays | model.state_dict()).items()}
    )


def copy_examples():
    root = Path(alframe.__file__).parents[1]
    (HERE / "manual").mkdir()
    for page in (root / "README.md", *root.glob("docs/*.md")):
        if blocks := re.findall(r"^```python\n.*?^```\n", page.read_text(), re.M | re.S):
            (HERE / "manual" / f"{page.stem.lower()}.txt").write_text("\n".join(blocks))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        Image.new("RGB", (2, 2), "red").save("pet.png")
        write_logs()
        lines = [f'"{kind}": {json.dumps(make(kind))}' for kind in KINDS]
        Path("kept/truths.json").write_text(json.dumps(TRUTHS))
        shutil.make_archive(str(HERE / "format_2"), "xztar", "kept", owner="root", group="root")
    (HERE / "format_2.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    make_test_sets()
    copy_examples()
