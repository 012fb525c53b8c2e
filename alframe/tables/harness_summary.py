"""The `results_<time>.json` that lm-evaluation-harness writes beside the logs of one run."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from alframe.tables.formats import reading
from alframe.tables.records import read_json
from alframe.tables.table import ANY

# The harness names a model by the first of these arguments that it has, and otherwise at random.
NAMING = ("peft", "delta", "pretrained", "model", "path", "engine")
WEIGHTS = ("pretrained", "subfolder", "gguf_file", "lora_local_path")


@dataclass(frozen=True)
class Summary:
    """What a run says of itself. Versions differ in what they say, so any answer may be None."""

    held: Any = None

    @classmethod
    def beside(cls, log: Path, time: str | None) -> Self:
        """With `--output_path NAME.json` the file is `NAME_<time>.json`, so only its time identifies it."""
        ending = f"_{time}.json" if time else "results.json"
        path = next((path for path in sorted(log.parent.iterdir()) if path.name.endswith(ending)), None)
        if path is None:
            return cls()
        with reading(path, ANY):
            return cls(read_json(path, json.loads))

    def get(self, kind: type | tuple[type, ...], *keys: str) -> Any:
        """The entry at `keys`, if it is of this kind."""
        found = self.held
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, kind) else None

    def size(self, task: str) -> int | None:
        """How many documents the whole task has."""
        return self.get(int, "n-samples", task, "original")

    def shots(self, task: str) -> int | None:
        found = self.get(int, "n-shot", task)
        return self.get(int, "configs", task, "num_fewshot") if found is None else found

    def aggregation(self, task: str, metric: str) -> str | None:
        """Its name, or a function's source."""
        listed = map(Summary, self.get(list, "configs", task, "metric_list") or ())
        return next((one.get(str, "aggregation") for one in listed if one.get(str, "metric") == metric), None)

    def filters(self, task: str) -> list[str]:
        """In the order in which the harness logs them."""
        listed = [
            Summary(one).get(str, "name") for one in self.get(list, "configs", task, "filter_list") or ()
        ]
        scored = [key.partition(",")[2] for key in self.get(dict, "results", task) or ()]
        return [*dict.fromkeys(filter(None, listed or scored))]

    def group(self, task: str) -> tuple[str, list[str]]:
        """The outermost group that `task` was run in, or else itself; and all the tasks of that."""
        members = {
            name: self.get(list, "group_subtasks", name) for name in self.get(dict, "group_subtasks") or ()
        }

        def leaves(name: str) -> list[str]:
            inside = [member for member in members.get(name) or () if member != name]
            return [leaf for member in inside for leaf in leaves(member)] or [name]

        inner = {member for name, inside in members.items() for member in inside or () if member != name}
        outermost = next((name for name in members if name not in inner and task in leaves(name)), None)
        return (outermost, leaves(outermost)) if outermost else (task.partition("::")[0], [task])

    @property
    def model(self) -> dict[str, str]:
        """What tells one model from another. No other argument is kept, since some are secrets."""
        arguments = self.get(dict, "config", "model_args")
        if (text := self.get(str, "config", "model_args")) is not None:
            arguments = dict(pair.strip().partition("=")[::2] for pair in text.split(",") if pair)
        found = {"name": self.get(str, "model_name"), "commit": self.get(str, "config", "model_sha")}
        found["revision"] = self.get(str, "config", "model_revision")
        if arguments is not None:
            found["revision"] = found["revision"] or str(arguments.get("revision") or "main")
            found |= {key: str(arguments.get(key, "none")) for key in WEIGHTS}
            if not arguments.keys() & {*NAMING}:
                found["name"] = f"{self.get(str, 'config', 'model')} {_digest(arguments)}"
        return {key: value for key, value in found.items() if value}

    def prompting(self, task: str) -> dict[str, str]:
        """The settings that the model's own runs of a task must share."""
        if self.get(dict, "config") is None:
            return {}
        settings = {
            "chat template": self.get(str, "chat_template_sha"),
            "system instruction": self.get(str, "system_instruction_sha"),
            "gen_kwargs": self.get((str, dict), "config", "gen_kwargs"),
        }
        return {f"{name} for {task}": _digest(value) if value else "none" for name, value in settings.items()}


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]
