"""Each reader of users' files, up to a checked pool, beside the fastest plain read of the same bytes."""

import hashlib
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet
from scipy import special

from alframe import Study
from alframe.labelling.recording.answers import match, read_answers
from alframe.labelling.store import open_store
from alframe.tables import Columns, read_predictions
from alframe.tables.align import aligned
from alframe.tables.benchmark import Benchmark
from speed import Job, case

Shape = tuple[int, int]
WORDS = np.array(
    [first + second for first in ("ca", "dor", "mel", "tu") for second in ("n", "py", "ster", "ve")]
)


def probabilities(rows: int, classes: int, seed: int = 0) -> np.ndarray:
    return special.softmax(4 * np.random.default_rng(seed).normal(size=(rows, classes)), axis=1).round(5)


def numbers(rows: int, classes: int) -> pd.DataFrame:
    """Ids that count, and a probability for each class."""
    return pd.DataFrame(probabilities(rows, classes)).add_prefix("prob_").rename_axis("id").reset_index()


def texts(rows: int, seed: int = 0) -> pd.DataFrame:
    """Shuffled ids, named classes with a confidence, and a text that needs quotes."""
    ids, probs = np.random.default_rng(seed).permutation(rows), probabilities(rows, len(WORDS), seed)
    words = WORDS[np.random.default_rng(0).integers(len(WORDS), size=(rows, 12))].tolist()
    return pd.DataFrame(
        {
            "id": [f"row-{row:08d}" for row in ids],
            "prediction": WORDS[probs.argmax(1)],
            "confidence": probs.max(1),
            "text": [f"Message {row}, {' '.join(words[row])}" for row in ids],
        }
    )


def reading(name: str, read: Callable[[str], Any], against: str, **options: Any) -> Job:
    return Job(
        partial(read_predictions, name, **options), partial(read, name), against, Path(name).stat().st_size
    )


def reading_csv(frame: pd.DataFrame, **options: Any) -> Job:
    pyarrow.csv.write_csv(pa.Table.from_pandas(frame), "pool.csv")
    return reading("pool.csv", pyarrow.csv.read_csv, "pyarrow", **options)


@case((10_000, 10), (1_000_000, 10), (1000, 1000), (50_000, 1000))
def csv(shape: Shape) -> Job:
    return reading_csv(numbers(*shape))


@case(10_000, 1_000_000)
def csv_of_texts(rows: int) -> Job:
    return reading_csv(texts(rows))


@case((10_000, 10), (1_000_000, 10))
def csv_with_plain_names(shape: Shape) -> Job:
    """As on Kaggle: the reader must find that the columns add up to 1."""
    return reading_csv(numbers(*shape).rename(columns=lambda name: name.replace("prob_", "c")))


@case((1000, 100), (100_000, 256))
def csv_with_features(shape: Shape) -> Job:
    features = pd.DataFrame(np.random.default_rng(0).normal(size=shape).round(4)).add_prefix("feature_")
    return reading_csv(numbers(shape[0], 2).join(features))


@case((10_000, 10), (300_000, 10))
def csv_of_printed_lists(shape: Shape) -> Job:
    return reading_csv(pd.DataFrame({"probs": [*map(str, probabilities(*shape).tolist())]}))


@case(10_000, 300_000)
def csv_of_class_sets(rows: int) -> Job:
    sets = ["|".join(WORDS[flags]) for flags in np.random.default_rng(0).random((rows, len(WORDS))) < 0.15]
    return reading_csv(
        pd.DataFrame({"id": range(rows), "prediction": sets}), columns=Columns(multilabel=True)
    )


@case((10_000, 3), (100_000, 100))
def csv_of_proxies(shape: Shape) -> Job:
    """Judges' scores, of which one in fifty is missing."""
    random = np.random.default_rng(0)
    scores = (
        pd.DataFrame(random.random(shape).round(4)).mask(random.random(shape) < 0.02).add_prefix("judge_")
    )
    return reading_csv(scores, columns=Columns(proxies=[*scores]), scored=False)


@case((10_000, 10), (1_000_000, 10), (50_000, 1000))
def parquet(shape: Shape) -> Job:
    numbers(*shape).to_parquet("pool.parquet")
    return reading("pool.parquet", pyarrow.parquet.read_table, "pyarrow")


@case((10_000, 10), (50_000, 1000))
def parquet_of_vectors(shape: Shape) -> Job:
    pd.DataFrame({"probs": [*probabilities(*shape).astype(np.float32)]}).to_parquet("pool.parquet")
    return reading("pool.parquet", pyarrow.parquet.read_table, "pyarrow")


@case((10_000, 10), (1_000_000, 10), (50_000, 1000))
def npz(shape: Shape) -> Job:
    np.savez("pool.npz", probs=probabilities(*shape).astype(np.float32))
    return reading("pool.npz", lambda name: dict(np.load(name)), "NumPy")


def json_lines(name: str | Path) -> list[Any]:
    with Path(name).open() as lines:
        return [*map(json.loads, lines)]


@case((10_000, 10), (300_000, 10), (5000, 1000))
def jsonl(shape: Shape) -> Job:
    frame = pd.DataFrame({"id": range(shape[0]), "probs": probabilities(*shape).tolist()})
    frame.to_json("pool.jsonl", orient="records", lines=True)
    return reading("pool.jsonl", json_lines, "json")


@case(10_000, 300_000)
def jsonl_of_texts(rows: int) -> Job:
    texts(rows).to_json("pool.jsonl", orient="records", lines=True)
    return reading("pool.jsonl", json_lines, "json")


@case((1000, 10), (30_000, 10))
def xlsx(shape: Shape) -> Job:
    numbers(*shape).to_excel("pool.xlsx", index=False)
    return reading("pool.xlsx", lambda name: [*openpyxl.load_workbook(name, True).active.values], "openpyxl")


@case(10_000, 1_000_000)
def rivals(rows: int) -> Job:
    """Two models' files, whose rows are in different orders."""
    names = ["old.parquet", "new.parquet"]
    for seed, name in enumerate(names):
        texts(rows, seed).to_parquet(name)
    return Job(
        lambda: aligned({name: read_predictions(name) for name in names}),
        lambda: pd.merge(*map(pd.read_parquet, names), on="id"),
        "pandas' merge",
    )


@case((1000, 5), (14_000, 20))
def harness_logs(shape: Shape) -> Job:
    """Several models' logs of a task with four choices, as lm-evaluation-harness 0.4 writes them."""
    random, paths = np.random.default_rng(0), []
    questions = [" ".join(words) for words in random.choice(WORDS, (shape[0], 60)).tolist()]
    for model in range(shape[1]):
        paths.append(path := Path(f"logs/model-{model}/samples_task_2025-01-01T00-00-00.jsonl"))
        path.parent.mkdir(parents=True)
        with path.open("w") as file:
            for place, question in enumerate(questions):
                document = {"question": question, "choices": [*"ABCD"], "answer": place % 4}
                digest = hashlib.sha256(json.dumps(document, indent=2).encode()).hexdigest()
                answers = [[str(-score), "False"] for score in random.random(4)]
                line = {"doc_id": place, "doc": document, "target": str(place % 4)}
                line["arguments"] = {f"gen_args_{n}": {"arg_0": question, "arg_1": "A"} for n in range(4)}
                line |= {"resps": [answers], "filtered_resps": answers, "filter": "none", "metrics": ["acc"]}
                line |= dict.fromkeys(["doc_hash", "prompt_hash", "target_hash"], digest)
                print(json.dumps(line | {"acc": float(random.random() < 0.6)}), file=file)

    def parse() -> None:
        for path in paths:
            with path.open() as lines:
                for line in lines:
                    json.loads(line)

    size = sum(path.stat().st_size for path in paths)
    return Job(lambda: Benchmark.read(["logs"]).predictions(), parse, "json", size)


@case(1000, 100_000)
def answer_sheet(rows: int) -> Job:
    """A sheet with its texts, read and set against the study, but not stored."""
    frame = texts(rows)
    Study("study").select(frame, rows)
    frame.rename(columns={"prediction": "label"})[["id", "text", "label"]].to_csv("sheet.csv", index=False)

    def work() -> None:
        with open_store(Path("study")) as store:
            match(read_answers("sheet.csv"), store).check()

    return Job(work, partial(pd.read_csv, "sheet.csv"), "pandas", Path("sheet.csv").stat().st_size)
