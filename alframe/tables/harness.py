"""The logs of lm-evaluation-harness's `--log_samples`.

It writes `<output_path>/<model>/samples_<task>_<time>.jsonl`, with a line for each document and filter.
"""

import hashlib
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from alframe.errors import InputError
from alframe.tables.columnar import parquet_parts
from alframe.tables.formats import reading
from alframe.tables.harness_scores import Score, as_averaged
from alframe.tables.harness_summary import Summary
from alframe.tables.records import json_lines
from alframe.tables.table import ANY
from alframe.wording import command, listed

FILE_NAME, PATTERN = "samples_<task>_<time>.jsonl", "samples_*.jsonl"
NAME = re.compile(r"samples_(?P<task>.+?)(_(?P<time>\d{4}-\d\d-\d\d[^_]*))?\.jsonl")
NO_SCORES = {"doc_id", "doc", "target", "doc_hash", "prompt_hash", "target_hash"}
NO_SCORES |= {"arguments", "resps", "filtered_resps", "filter"}
# An image is logged as its object's address in memory, and in later versions as a hash of its pixels.
ADDRESS, PIXELS = r'"<[\w.]+ [^"]*at 0x[0-9a-fA-F]+>"', r'"[0-9a-f]{64}"'


class Document(NamedTuple):
    """One document's result, which is None if the score does not apply to it. `digest` identifies it."""

    score: Score | None
    digest: str
    line: int


@dataclass(frozen=True, eq=False)
class Log:
    """One run of one task.

    Attributes:
        score: which was read, as "metric,filter"; or as "metric" if nothing names the log's one filter.
        documents: by id, which is "task/doc_id", in the task's order.
    """

    path: Path
    task: str
    score: str
    documents: Mapping[str, Document]
    summary: Summary


def holds_logs(source: Any) -> bool:
    """Whether `source` is a log, or any folder but one of Parquet files alone."""
    if not isinstance(source, str | PathLike):
        return False
    if (path := Path(source)).is_dir():
        return any(path.rglob(PATTERN)) or not parquet_parts(path)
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
    return _name(path)["task"]


def read_log(path: Path, wanted: Sequence[str] = (), summaries: dict[Any, Summary] | None = None) -> Log:
    """Read the log's only score, or the one among `wanted`: a "metric" or a "metric,filter".

    Args:
        summaries: those read so far, since a run's many logs share one.
    """
    task, time = _name(path).group("task", "time")
    summaries = {} if summaries is None else summaries
    if (path.parent, time) not in summaries:
        summaries[path.parent, time] = Summary.beside(path, time)
    summary = summaries[path.parent, time]
    logged: dict[str, dict[int, Any]] = defaultdict(dict)
    documents: dict[int, tuple[str, int]] = {}
    for line, record, name in _filtered(path, summary.filters(task)):
        if (place := record["doc_id"]) not in documents:
            documents[place] = _digest(record), line
        for metric in record.get("metrics") or [key for key in record if key not in NO_SCORES]:
            logged[f"{metric},{name}" if name else metric][place] = record[metric]
    if not documents:
        raise InputError(f"{path} is empty")
    means = {key: as_averaged(values, key, task, summary) for key, values in logged.items()}
    scores = means[score := _chosen(path, means, wanted)] or {}
    found = {f"{task}/{place}": Document(scores.get(place), *documents[place]) for place in sorted(documents)}
    for name, one in found.items():
        if one.score and math.isinf(one.score.total):
            raise InputError(f"{path}, line {one.line}: the {short(score)} of {name} is infinite")
    return Log(path, task, score, found, summary)


def short(score: str) -> str:
    """Without the name of the filter that changes nothing."""
    return score.removesuffix(",none")


def same_score(one: str, other: str) -> bool:
    """A score that names no filter may be of any."""
    return one == other or one.partition(",")[0] == other or one == other.partition(",")[0]


def _name(path: Path) -> re.Match[str]:
    if not (found := NAME.fullmatch(path.name)):
        raise InputError(f"only its name says which task {path} is of: call it {FILE_NAME}, as lm_eval does")
    return found


def _filtered(path: Path, filters: Sequence[str]) -> Iterator[tuple[int, dict[str, Any], str]]:
    """Each line with its filter. Up to 0.4.5 none is logged, and a document recurs for each in turn."""
    lines: dict[tuple[int, str], int] = {}
    turns: Counter[int] = Counter()
    with reading(path, ANY):
        for line, record in json_lines(path, json.loads):
            if not (
                isinstance(record, dict)
                and type(place := record.get("doc_id")) is int
                and isinstance(metrics := record.get("metrics", []), list)
                and all(isinstance(metric, str) and metric in record for metric in metrics)
            ):
                raise InputError(f"{path}, line {line}: not a document as lm_eval logs it, with a doc_id")
            name = str(record.get("filter", filters[turns[place] % len(filters)] if filters else ""))
            turns[place] += 1
            if (earlier := lines.setdefault((place, name), line)) != line:
                advice = "" if name else ": if each is of a filter, keep the run's results_*.json beside it"
                raise InputError(f"{path}, line {line}: document {place} is also on line {earlier}{advice}")
            yield line, record, name


def _digest(record: Mapping[str, Any]) -> str:
    """`doc_hash`, which early versions did not log. With images it differs from run to run, so they go."""
    document, logged = record.get("doc"), record.get("doc_hash")
    without_images, images = re.subn(f"{ADDRESS}|{PIXELS}", "null", text := json.dumps(document))
    if logged and not images:
        return str(logged)
    own = _sha256(json.dumps(document, indent=2, ensure_ascii=False))
    return _sha256(without_images) if re.search(ADDRESS, text) or own != (logged or own) else own


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _chosen(path: Path, means: Mapping[str, Any], wanted: Sequence[str]) -> str:
    asked = [key for key in means if not wanted or any(same_score(key, name) for name in wanted)]
    fitting = [key for key in asked if means[key] is not None]
    if len(fitting) == 1:
        return fitting[0]
    names = [short(key) for key in fitting or means if means[key] is not None]
    if fitting:
        example = command("--score", names[0])
        raise InputError(f"{path} has the scores {listed(names)}: choose one, as in {example}")
    others = f"it also has {listed(names)}" if names else "it has no score that is"
    if asked:
        raise InputError(
            f"{path}: lm_eval's figure for {listed([*map(short, asked)], 4)} is not the mean of the "
            f"documents' scores; {others}"
        )
    raise InputError(
        f"{path} lacks the score {listed([*map(short, wanted)])}: it has {listed(names) or 'none'}"
    )
