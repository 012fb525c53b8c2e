"""Each step of a study: in a process that has imported `Study` already, and as a command of its own."""

import compileall
import contextlib
import io
import json
import shlex
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy import special

import alframe as package
from alframe.cli import main
from speed import Job, Work, alframe, case, python

Size = tuple[str, int]
PYTHON, COMMAND = "Python", "command"
CLASSES = 10


def both(*sizes: int) -> Callable[[Callable[[Size], Job]], object]:
    return case(*((interface, size) for size in sizes for interface in (PYTHON, COMMAND)))


def run(line: str) -> None:
    """In this process, where the command only parses its flags and calls `Study`."""
    with contextlib.redirect_stdout(io.StringIO()):
        if main(shlex.split(line)):
            raise RuntimeError(f"{line} failed")


def read() -> None:
    pd.read_csv("m0.csv")


def job(size: Size, line: str, yardstick: Work = read, against: str = "read") -> Job:
    """Each repeat starts from the study as it now stands. A command is set against importing torch."""
    if Path("study").exists():
        shutil.copytree("study", "start")

    def reset() -> None:
        shutil.rmtree("study", ignore_errors=True)
        if Path("start").exists():
            shutil.copytree("start", "study")

    if size[0] == PYTHON:
        run(line)  # pays for the imports
        return Job(partial(run, line), yardstick, against, reset=reset)
    compileall.compile_dir(package.__path__[0], quiet=1)  # as pip does
    work = partial(alframe, *shlex.split(line))
    return Job(work, partial(python, "import torch"), "import of torch", reset=reset)


def classifiers(rows: int, models: int = 1, **columns: object) -> pd.Series:
    """Writes m0.csv and so on, with shuffled ids, and gives the true labels by id."""
    random = np.random.default_rng(0)
    truth, ids = random.integers(CLASSES, size=rows), [f"row-{row}" for row in random.permutation(rows)]
    shared = {"id": ids, "text": [f"Message number {row} of the pool" for row in range(rows)]}
    shared |= {"site": random.choice([*"abcdefghij"], rows)}
    logits = random.normal(size=(rows, CLASSES)) + 3 * np.eye(CLASSES)[truth]
    for model in range(models):
        probs = special.softmax(2 * logits + random.normal(size=logits.shape), axis=1).round(5)
        frame = pd.DataFrame(probs).add_prefix("prob_c").assign(**shared, **columns)
        frame.to_csv(f"m{model}.csv", index=False)
    return pd.Series(truth, ids).map("c{}".format)


def judged(rows: int) -> pd.Series:
    """Writes m0.csv, with three judges' scores, and gives the true ratings by id."""
    random = np.random.default_rng(0)
    ratings = pd.Series(random.integers(1, 6, rows), [f"row-{row}" for row in range(rows)])
    scores = {name: (ratings + random.normal(size=rows)).clip(1, 5).round(1) for name in "abc"}
    pd.DataFrame({"response": "Answer to " + ratings.index, **scores}).to_csv("m0.csv", index_label="id")
    return ratings


def started(flags: str, truth: pd.Series, left: int = 0, study: str = "study") -> list[str]:
    """Starts a study, and answers all but `left` of its rows, whose ids it gives."""
    run(f"select {flags} --study {study} --seed 0")
    asked = package.Study(study).pending
    if answered := asked[left:]:
        package.Study(study).record(truth[answered])
    return asked[:left]


JUDGES = "m0.csv --metric mean --bounds 1 5 --proxy a --proxy b --proxy c"


@both(300, 100_000, 1_000_000)
def select(size: Size) -> Job:
    classifiers(size[1])
    return job(size, "select m0.csv --study study --budget 100")


@both(1000, 100_000)
def select_with_judges(size: Size) -> Job:
    judged(size[1])
    return job(size, f"select {JUDGES} --study study")


@both(1000, 100_000)
def select_of_five_models(size: Size) -> Job:
    classifiers(size[1], 5)
    files = [f"m{model}.csv" for model in range(5)]
    return job(size, f"select {' '.join(files)} --study study", lambda: [*map(pd.read_csv, files)])


@both(1000, 100_000)
def select_from_a_study(size: Size) -> Job:
    started("m1.csv --budget 300", classifiers(size[1], 2), study="old")
    return job(size, "select m0.csv --study study --from old --budget 400")


@both(1000, 100_000)
def select_with_known_labels(size: Size) -> Job:
    classifiers(size[1])[: size[1] // 20].to_csv("known.csv", header=["label"], index_label="id")
    return job(size, "select m0.csv --study study --known known.csv")


@both(500, 14_000)
def select_from_logs(size: Size) -> Job:
    """Twenty earlier models' logs of lm-evaluation-harness."""
    random, documents = np.random.default_rng(0), size[1]
    ease, logs = random.normal(size=documents), []
    for model in range(20):
        right = ease + model / 10 + random.logistic(size=documents) > 1
        lines = (
            {"doc_id": place, "doc": {"question": f"Question {place}"}, "doc_hash": f"{place:064x}"}
            | {"target": "0", "filter": "none", "metrics": ["acc"], "acc": float(score)}
            for place, score in enumerate(right)
        )
        logs.append(Path(f"logs/m{model}/samples_sums_2025-01-01T00-00-00.000000.jsonl"))
        logs[-1].parent.mkdir(parents=True)
        logs[-1].write_text("".join(json.dumps(line) + "\n" for line in lines))
    return job(
        size, "select logs --study study", lambda: [[*map(json.loads, log.open())] for log in logs], "parse"
    )


@both(2000, 20_000)
def handout(size: Size) -> Job:
    """The sheets, pages and tasks of two labellers, for so many of 100,000 rows."""
    classifiers(100_000)
    return job(
        size, f"select m0.csv --study study --budget {size[1]} --labeller a --labeller b --overlap 0.2"
    )


@both(100, 1000)
def handout_of_images(size: Size) -> Job:
    random, names = np.random.default_rng(0), [f"{row}.jpg" for row in range(size[1])]
    for name in names:
        Image.fromarray(random.integers(256, size=(28, 28, 3), dtype=np.uint8)).resize((224, 224)).save(name)
    classifiers(len(names), image=names)

    def convert() -> None:
        for name in names:
            Image.open(name).save(io.BytesIO(), "JPEG")

    return job(size, f"select m0.csv --study study --budget {len(names)}", convert, "decode and encode")


@both(2000, 20_000)
def record_a_sheet(size: Size) -> Job:
    truth = classifiers(100_000)
    started(f"m0.csv --budget {size[1]}", truth, size[1])
    sheet = pd.read_csv("study/to_label.csv")
    sheet.assign(label=sheet["id"].map(truth)).to_csv("sheet.csv", index=False)
    return job(size, "record study sheet.csv")


def against_2000(size: Size, line: str) -> Job:
    """A step on a study of so many labels, against the same on 2,000. `line` has `{}` for the study."""
    truth = classifiers(max(100_000, 2 * size[1]))
    for study, labels in (("study", size[1]), ("small", 2000)):
        left = started(f"m0.csv --budget {labels - 100}", truth, 1, study)
        truth[left].to_csv(f"{study}.csv", header=["label"], index_label="id")

    def small() -> None:
        run(line.format(shutil.copytree("small", "copy"), "small", 2000))
        shutil.rmtree("copy")

    return job(size, line.format("study", "study", size[1]), small, "same at 2,000 labels")


@both(20_000, 100_000)
def record_one_row(size: Size) -> Job:
    return against_2000(size, "record {0} {1}.csv")


@both(20_000, 100_000)
def top_up(size: Size) -> Job:
    return against_2000(size, "select --study {0} --budget {2}")


@both(300, 100_000, 1_000_000)
def estimate(size: Size) -> Job:
    """With its report."""
    started(f"m0.csv --budget {min(300, size[1] // 10)}", classifiers(size[1]))
    return job(size, "estimate study")


@both(100_000)
def estimate_with_a_third_pending(size: Size) -> Job:
    truth = classifiers(size[1])
    started("m0.csv --budget 300", truth, 100)
    started("m0.csv --budget 300", truth, study="whole")
    found, command = job(size, "estimate study"), partial(alframe, "estimate", "whole")
    found.yardstick = partial(run, "estimate whole") if size[0] == PYTHON else command
    found.against = "same with none pending"
    return found


@both(2000, 20_000)
def estimate_from_many_labels(size: Size) -> Job:
    started(f"m0.csv --budget {size[1]}", classifiers(100_000))
    return job(size, "estimate study")


@both(1000, 100_000)
def estimate_by_group(size: Size) -> Job:
    started("m0.csv --budget 300", classifiers(size[1]))
    return job(size, "estimate study --by site")


@both(1000, 100_000)
def estimate_with_judges(size: Size) -> Job:
    started(f"{JUDGES} --budget 300", judged(size[1]))
    return job(size, "estimate study")


@both(1000, 100_000)
def estimate_of_five_models(size: Size) -> Job:
    started("m0.csv m1.csv m2.csv m3.csv m4.csv --budget 100", classifiers(size[1], 5))
    return job(size, "estimate study --by site")


@both(1000, 100_000)
def estimate_of_another_model(size: Size) -> Job:
    started("m1.csv --budget 300", classifiers(size[1], 2))
    return job(size, "estimate study --predictions m0.csv")
