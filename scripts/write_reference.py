"""Write docs/reference.md from the docstrings of the public names."""

import inspect
import re
from enum import Enum
from importlib import import_module
from pathlib import Path
from typing import Any

import alframe

PAGE = Path(__file__).parents[1] / "docs/reference.md"
# What users need: for each section, each name with its home and its members. All else is internal.
NAMES = {
    "Evaluating": {
        "alframe.evaluate": "",
        "alframe.Pool": "from_model classes predictions error_probability require_features subset",
        "alframe.Result": "labels subject stop to_dict plot",
        "alframe.evaluation.ModelResult": "for_metric by_group top_up for_model change require "
        "confusion_matrix per_class roc_curve precision_recall_curve reliability_curve",
        "alframe.evaluation.gate.Gate": "status enforce",
        "alframe.Evaluation": "advance tell run result by_group for_model",
        "alframe.compare": "",
        "alframe.choose": "",
        "alframe.evaluation.Differences": "best contenders regret ranking verdict indices "
        "top_up by_group plot",
        "alframe.evaluation.Comparison": "result by_group",
        "alframe.choose_threshold": "",
        "alframe.evaluation.Threshold": "verdict top_up plot",
        "alframe.forecast": "",
        "alframe.evaluation.Forecast": "plot",
        "alframe.Study": "select record estimate pending labels history",
        "alframe.InputError": "",
        "alframe.OracleError": "",
    },
    "Herding": {
        "alframe.herd": "",
        "alframe.HerdedSet": "score compare subset indices weights weighted with_labels with_data save load",
        "alframe.mmd": "",
    },
    "Extending": {
        "alframe.QueryStrategy": "select within",
        "alframe.Oracle": "label",
        "alframe.RiskEstimator": "estimate check",
        "alframe.Task": "space surrogate losses inputs within",
        "alframe.Query": "",
        "alframe.Draw": "",
        "alframe.History": "rows points labels state unasked inclusion sample",
        "alframe.data.Sample": "subset resample",
        "alframe.surrogates.Surrogate": "fit sample_labels",
        "alframe.Estimate": "",
        "alframe.inference.interval": "",
        "alframe.Metric": "value statistics reduce space positive within check",
        "alframe.Learner": "fit",
        "alframe.Problem": "instance estimator for_strategy for_estimator references reseeded",
        "alframe.Loop": "ask tell run pending labelled estimate",
    },
}
PARTS = {
    "alframe.strategies": alframe.QueryStrategy,
    "alframe.estimators": alframe.RiskEstimator,
    "alframe.oracles": alframe.Oracle,
    "alframe.learners": alframe.Learner,
}


def signature(thing: Any) -> str:
    """Its parameters and their defaults, without types."""
    if inspect.isclass(thing) and (issubclass(thing, Enum) or not inspect.isfunction(thing.__init__)):
        return ""
    given = inspect.signature(thing).parameters.values()
    shown = [one.replace(annotation=one.empty) for one in given if not re.match("self$|_", one.name)]
    return str(inspect.Signature(shown))


def prose(thing: Any) -> str:
    """Its docstring as Markdown: examples become code, and "Args:" and the like become lists."""
    parts = []
    for block in inspect.cleandoc(thing.__doc__ or "").split("\n\n"):
        if block.startswith(">>>"):
            block = f"```pycon\n{block}\n```"
        elif re.match(r"\w+:\n    ", block):
            block = re.sub(r"\n    ([\w, ]+):", r"\n- `\1`:", re.sub(r"\n {8,}", " ", block))
        parts.append(block)
    return "\n\n".join(parts)


def member(owner: type, name: str) -> str:
    found = getattr(owner, name)
    call = signature(found) if callable(found) else ""
    return f"- **`{name}{call}`** " + prose(found).replace("\n", "\n  ").replace("\n  \n", "\n\n")


def entry(name: str, thing: Any, members: str = "") -> list[str]:
    call = signature(thing)
    listed = "\n".join(member(thing, one) for one in members.split())
    return [f"### {name}", call and f"`{name}{call}`", prose(thing), listed]


def reference() -> str:
    blocks = ["# Reference", "`python scripts/write_reference.py` writes this page from the docstrings."]
    for title, names in NAMES.items():
        blocks.append(f"## {title}")
        for path, members in names.items():
            home, _, name = path.rpartition(".")
            blocks += entry(name, getattr(import_module(home), name), members)
    for home, interface in PARTS.items():
        blocks.append(f"## {home}")
        for name, part in inspect.getmembers(import_module(home), inspect.isclass):
            if issubclass(part, interface) and part is not interface:
                blocks += entry(name, part)
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
