"""Write docs/reference.md from the docstrings of the public names."""

import inspect
import re
from collections.abc import Iterator
from enum import Enum
from importlib import import_module
from pathlib import Path
from typing import Any

import alframe

PAGE = Path(__file__).parents[1] / "docs/reference.md"
RETURNED = {
    "alframe.evaluation": ["ModelResult", "Comparison", "Differences", "Forecast"],
    "alframe.evaluation.gate": ["Gate"],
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


def members(owner: type, listed: list[Any]) -> Iterator[str]:
    """Its documented methods and properties, with those of base classes that have no entry."""
    bases = [base for base in owner.__mro__ if base is owner or base not in listed]
    found = {
        name: one for base in bases[::-1] if "alframe" in base.__module__ for name, one in vars(base).items()
    }
    for name in found:
        member = getattr(owner, name, None)
        if name[0] != "_" and (inspect.isroutine(member) or isinstance(member, property)) and member.__doc__:
            call = signature(member) if callable(member) else ""
            yield f"- **`{name}{call}`** " + prose(member).replace("\n", "\n  ").replace("\n  \n", "\n\n")


def entry(name: str, thing: Any, listed: list[Any]) -> Iterator[str]:
    call = signature(thing)
    yield from (f"### {name}", call and f"`{name}{call}`", prose(thing))
    if inspect.isclass(thing):
        yield "\n".join(members(thing, listed))


def reference() -> str:
    exported = {name: getattr(alframe, name) for name in alframe.__all__}
    returned = {
        name: getattr(import_module(home), name) for home, names in RETURNED.items() for name in names
    }
    listed = [*exported.values(), *returned.values()]
    blocks = ["# Reference", "`python scripts/write_reference.py` writes this page from the docstrings."]
    for title, things in {"alframe": exported, "What those return": returned}.items():
        blocks += [
            f"## {title}",
            *(part for name, one in things.items() for part in entry(name, one, listed)),
        ]
    for home, interface in PARTS.items():
        blocks.append(f"## {home}")
        for name, part in inspect.getmembers(import_module(home), inspect.isclass):
            if issubclass(part, interface) and part is not interface:
                blocks += list(entry(name, part, listed))[:3]
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
