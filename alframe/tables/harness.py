"""The logs of lm-evaluation-harness's `--log_samples`, and the argument of its `--samples`.

It writes `<output_path>/<model>/samples_<task>_<time>.jsonl`, with a line for each document and filter.
"""

import hashlib
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from alframe.errors import InputError
from alframe.tables.formats import ANY, json_lines, reading
from alframe.tables.table import listed

FILE_NAME, PATTERN = "samples_<task>_<time>.jsonl", "samples_*_*.jsonl"
NAME = re.compile(r"samples_(?P<task>.+)_[^_]+\.jsonl")
NO_SCORES = ("doc_id", "doc", "target", "doc_hash", "prompt_hash", "target_hash")
NO_MEANS = ("perplexity", "bypass")  # a number for each document, but the task's figure is not their mean


class Document(NamedTuple):
    """One document's result. `digest` is the harness's `doc_hash`."""

    score: float
    digest: str
    line: int


@dataclass(frozen=True, eq=False)
class Log:
    """One run of one task.

    Attributes:
        score: which was read, named as in the harness's results: "metric,filter".
        documents: by id, which is "task/doc_id", in the task's order.
    """

    path: Path
    task: str
    score: str
    documents: Mapping[str, Document]


def holds_logs(source: Any) -> bool:
    """Whether `source` is a log, or a folder, which can stand for nothing else."""
    if not isinstance(source, str | PathLike):
        return False
    if (path := Path(source)).is_dir():
        return True
    if path.suffix != ".jsonl" or not path.is_file():
        return False
    with reading(path, ANY), path.open("rb") as file:
        first = next(filter(bytes.strip, file), b"")
    return b'"doc_id"' in first and (b'"doc_hash"' in first or b'"filtered_resps"' in first)


def find_logs(sources: Iterable[Any]) -> list[Path]:
    """The logs among `sources`, and in their folders at any depth."""
    found: dict[Path, Path] = {}
    for source in sources:
        if not holds_logs(source):
            raise InputError(f"{source} is no log of lm_eval, as its first line has no doc_id and doc_hash")
        paths = sorted(Path(source).rglob(PATTERN)) if Path(source).is_dir() else [Path(source)]
        if not paths:
            raise InputError(
                f"cannot read {source}: it is a directory with no {FILE_NAME}, as lm_eval writes with "
                "--log_samples"
            )
        found |= {path.resolve(): path for path in paths}
    return list(found.values())


def task_of(path: Path) -> str:
    if not (found := NAME.fullmatch(path.name)):
        raise InputError(f"only its name says which task {path} is of: call it {FILE_NAME}, as lm_eval does")
    return found["task"]


def read_log(path: Path, wanted: Sequence[str] = ()) -> Log:
    """Read the log's only score, or the one among `wanted`: a "metric" or a "metric,filter"."""
    task = task_of(path)
    scores: dict[str, dict[int, Document]] = defaultdict(dict)
    lines: dict[int, int] = {}
    for line, record in _records(path):
        digest, place = record.get("doc_hash") or _digest(record.get("doc")), record["doc_id"]
        lines.setdefault(place, line)
        for metric in record.get("metrics") or [key for key in record if key not in NO_SCORES]:
            # A list is a part of a figure for the whole task, such as F1 or BLEU, which is no mean.
            if isinstance(value := record.get(metric), int | float) and metric not in NO_MEANS:
                documents = scores[f"{metric},{record.get('filter', 'none')}"]
                if place in documents:
                    raise InputError(
                        f"{path}, line {line}: document {place} is also on line {documents[place].line}"
                    )
                documents[place] = Document(float(value), str(digest), line)
    if not lines:
        raise InputError(f"{path} is empty")
    score = _chosen(path, list(scores), wanted)
    for place, line in lines.items():
        if place not in scores[score] or not math.isfinite(scores[score][place].score):
            raise InputError(f"{path}, line {line}: document {place} has no number for {short(score)}")
    return Log(path, task, score, {f"{task}/{place}": one for place, one in sorted(scores[score].items())})


def short(score: str) -> str:
    """Without the name of the filter that changes nothing."""
    return score.removesuffix(",none")


def samples_argument(ids: Iterable[str]) -> dict[str, list[int]]:
    """The documents of each task, sorted: the harness runs them in order, but names them as listed."""
    chosen = defaultdict(list)
    for name in ids:
        task, _, place = name.rpartition("/")
        chosen[task].append(int(place))
    return {task: sorted(places) for task, places in sorted(chosen.items())}


def _records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    with reading(path, ANY):
        for line, record in json_lines(path, json.loads):
            if not (
                isinstance(record, dict)
                and type(record.get("doc_id")) is int
                and isinstance(metrics := record.get("metrics", []), list)
                and all(isinstance(metric, str) for metric in metrics)
            ):
                raise InputError(f"{path}, line {line}: not a document as lm_eval logs it, with a doc_id")
            yield line, record


def _digest(document: Any) -> str:
    """`doc_hash`, which early versions did not log."""
    return hashlib.sha256(json.dumps(document, indent=2, ensure_ascii=False).encode()).hexdigest()


def _chosen(path: Path, offered: list[str], wanted: Sequence[str]) -> str:
    if not offered:
        raise InputError(f"{path} has no score that is a mean of one number for each document")
    fitting = [key for key in offered if not wanted or key in wanted or key.partition(",")[0] in wanted]
    if len(fitting) == 1:
        return fitting[0]
    names = [short(key) for key in fitting or offered]
    if not fitting:
        raise InputError(f"{path} lacks the score {listed([*map(short, wanted)])}: it has {listed(names)}")
    raise InputError(f"{path} has the scores {listed(names)}: choose one, as in --score {names[0]}")
