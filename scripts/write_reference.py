"""Write docs/reference.md, an index of the public names, from their docstrings."""

import inspect
import re
from dataclasses import is_dataclass
from enum import EnumType
from importlib import import_module
from pathlib import Path
from typing import Any

import alframe

PAGE = Path(__file__).parents[1] / "docs/reference.md"
# What users need: for each section, each name with its home and its members. All else is internal.
NAMES = {
    "Herding": {
        "alframe.herd": "",
        "alframe.HerdedSet": "score compare subset indices weights weighted with_labels with_data save load",
        "alframe.mmd": "",
    },
    "Evaluating": {
        "alframe.evaluate": "",
        "alframe.Pool": "from_model classes predictions error_probability require_features subset",
        "alframe.Result": "value warnings labels subject stop to_dict plot",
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
    "Extending": {
        "alframe.QueryStrategy": "select within",
        "alframe.Oracle": "label",
        "alframe.RiskEstimator": "estimate check",
        "alframe.Task": "space surrogate losses inputs within",
        "alframe.core.Sphere": "",
        "alframe.Query": "",
        "alframe.Draw": "",
        "alframe.History": "rows points labels state unasked inclusion sample",
        "alframe.data.Sample": "subset resample",
        "alframe.surrogates.Surrogate": "mean std fit sample_labels",
        "alframe.Estimate": "",
        "alframe.inference.interval": "",
        "alframe.Metric": "value statistics reduce space positive within check",
        "alframe.metrics.Loss": "losses",
        "alframe.metrics.LossFunction": "",
        "alframe.kinds.Kind": "code examples prediction check sizes influences amount",
        "alframe.kinds.RowMean": "",
        "alframe.kinds.RowRatio": "",
        "alframe.Learner": "fit",
        "alframe.learners.Classifier": "probabilities embeddings probabilities_and_embeddings "
        "dropout_samples",
        "alframe.Problem": "instance estimator for_strategy for_estimator references reseeded",
        "alframe.Loop": "ask tell run pending labelled estimate",
        "alframe.testing.check_strategy": "",
        "alframe.testing.check_oracle": "",
        "alframe.testing.check_estimator": "",
    },
}
PARTS = {
    "alframe.strategies": alframe.QueryStrategy,
    "alframe.estimators": alframe.RiskEstimator,
    "alframe.oracles": alframe.Oracle,
    "alframe.learners": alframe.Learner,
}
# The main entry points, whose arguments and members are explained. The rest are only listed.
EXPLAINED = {"herd", "HerdedSet", "evaluate", "Pool", "ModelResult"}
INTRODUCTION = (
    "An index of the public names, written by `scripts/write_reference.py`. "
    "`help(alframe.evaluate)` and the like give the full text, with examples."
)


def signature(thing: Any) -> str:
    """Its parameters and their defaults, without types; empty if it takes none that users give."""
    if (
        not callable(thing)
        or isinstance(thing, EnumType)
        or (inspect.isclass(thing) and not inspect.isfunction(thing.__init__))
    ):
        return ""
    given = inspect.signature(thing).parameters.values()
    shown = [one.replace(annotation=one.empty) for one in given if not re.match("self$|_", one.name)]
    return str(inspect.Signature(shown))


def summary(thing: Any) -> str:
    return inspect.cleandoc(thing.__doc__ or "").split("\n\n")[0].replace("\n", " ")


def section(thing: Any, title: str) -> list[tuple[str, str]]:
    """The names under "Args:" or "Attributes:" in its docstring, each with its text."""
    block = re.search(rf"^{title}:((?:\n    .*)+)", inspect.cleandoc(thing.__doc__ or ""), re.M)
    return re.findall(r"\n    ([\w, ]+): (.*)", re.sub(r"\n {8,}", " ", block[1])) if block else []


def entry(path: str, members: str) -> list[str]:
    home, _, name = path.rpartition(".")
    thing = getattr(import_module(home), name)
    attributes = [one for names, _ in section(thing, "Attributes") for one in names.split(", ")]
    # A record's constructor would only repeat its attributes.
    is_record = is_dataclass(thing) and (attributes or issubclass(thing, alframe.Result))
    call = "" if is_record else signature(thing)
    # A field with no default is no attribute of its class.
    found = dict.fromkeys(getattr(thing, "__annotations__", {})) | dict(inspect.getmembers(thing))
    calls = {one + signature(found[one]): found[one] for one in members.split()}
    listed = list(thing.__members__) if isinstance(thing, EnumType) else attributes
    if name in EXPLAINED:
        lines = [*section(thing, "Args"), *((one, summary(member)) for one, member in calls.items())]
    else:
        lines, listed = [], [*listed, *calls]
    return [
        f"### {name if home == 'alframe' else path}",
        " ".join(filter(None, [f"`{name}{call}`:" if call not in ("", "()") else "", summary(thing)])),
        "\n".join(f"- `{one}`: {text}" for one, text in lines),
        "It has " + ", ".join(f"`{one}`" for one in listed) + "." if listed else "",
    ]


def reference() -> str:
    blocks = ["# Reference", INTRODUCTION]
    for title, names in NAMES.items():
        blocks.append(f"## {title}")
        for path, members in names.items():
            blocks += entry(path, members)
    for home, interface in PARTS.items():
        parts = inspect.getmembers(import_module(home), inspect.isclass)
        lines = [
            f"- `{name}{signature(part)}`: {summary(part)}"
            for name, part in parts
            if issubclass(part, interface) and part is not interface
        ]
        blocks += [f"## {home}", "\n".join(lines)]
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
