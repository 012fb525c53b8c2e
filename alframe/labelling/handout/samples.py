"""What a benchmark's study hands out: the documents for lm-evaluation-harness to run, and how."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import chain
from pathlib import Path

from alframe.labelling.handout.writing import Handout
from alframe.labelling.settings import Settings
from alframe.labelling.store import Store
from alframe.tables import Predictions

GPUS = 8  # the harness deals each task's documents among its GPUs, and fails if one gets none
SAMPLES, FOR_GPUS = "samples.json", f"samples_{GPUS}_gpus.json"


class Samples(Handout):
    """The files for `lm_eval --samples`, in place of the labellers' sheets and pages."""

    def write(self) -> None:
        settings, pending, asked = self._store.settings(), self._store.pending(), self._store.asked()
        fewest, padded = (_documents(settings, pending, asked, least) for least in (1, GPUS))
        self._files.write(SAMPLES, json.dumps(fewest) + "\n")
        if padded == fewest:
            self._files.remove(FOR_GPUS)
        else:
            self._files.write(FOR_GPUS, json.dumps(padded) + "\n")

    def refresh(self) -> None:
        """The files stay as they are, since the harness would run the whole of a task that they lacked."""


def handout_for(folder: Path, store: Store, predictions: Predictions) -> Handout:
    return (Samples if store.settings().scores else Handout)(folder, store, predictions)


def by_task(ids: Iterable[str]) -> dict[str, list[int]]:
    chosen = defaultdict(list)
    for name in ids:
        task, _, place = name.rpartition("/")
        chosen[task].append(int(place))
    return dict(sorted(chosen.items()))


def harness_flags(settings: Settings, pending: Iterable[str]) -> tuple[tuple[str, ...], ...]:
    """Those of each run. A group is run by its own name, since it may set its tasks' shots or define them."""
    runs = defaultdict(list)
    for group, tasks in _groups(settings, pending).items():
        shots = {settings.runs.get(task, {}).get("shots") for task in tasks}
        runs[() if len(shots) > 1 or None in shots else ("--num_fewshot", str(*shots))].append(group)
    return tuple(("--tasks", ",".join(groups), *shots) for shots, groups in runs.items())


def _groups(settings: Settings, pending: Iterable[str]) -> dict[str, list[str]]:
    """The groups that have documents pending, with all their tasks. A task on its own is a group too."""
    groups = {task: task for task in settings.scores} | {
        task: run["group"] for task, run in settings.runs.items()
    }
    needed = sorted({groups[task] for task in by_task(pending)})
    return {group: [task for task in groups if groups[task] == group] for group in needed}


def _documents(
    settings: Settings, pending: list[str], asked: Collection[str], least: int
) -> dict[str, list[int]]:
    """Those that are pending, and enough others that each task to be run has `least`.

    They are sorted, since the harness runs them in order, but names them as they are listed.
    """
    chosen = by_task(pending)
    for task in chain(*_groups(settings, pending).values()):
        own = chosen.setdefault(task, [])
        if len(own) < least:
            others = {*range(settings.runs.get(task, {}).get("size", max(own, default=0) + 1))} - {*own}
            own += sorted(others, key=lambda place: (f"{task}/{place}" in asked, place))[: least - len(own)]
    return {task: sorted(places) for task, places in sorted(chosen.items())}
