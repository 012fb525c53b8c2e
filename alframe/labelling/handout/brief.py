"""What the owner tells the labellers, and who they are."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from alframe.errors import InputError
from alframe.labelling.handout.forms import Form
from alframe.labelling.settings import Settings
from alframe.tables.names import Names
from alframe.tables.text import open_text
from alframe.wording import listed, quoted

LONGEST_INSTRUCTIONS = 100_000
LABELLER_NAME = re.compile(r"\w[\w -]{0,39}")  # it goes into files' names


@dataclass(frozen=True)
class Brief:
    """Arguments of `Study.select`, any of which may change later. What is None stays as it was."""

    name: str | None = None
    instructions: str | PathLike[str] | None = None
    descriptions: Mapping[Any, str] | None = None
    labellers: Sequence[str] | None = None
    overlap: float | None = None
    step: float | None = None

    def applied(self, settings: Settings) -> Settings:
        if self.name is not None:
            settings = replace(settings, name=" ".join(str(self.name).split()) or None)
        if self.instructions is not None:
            settings = replace(settings, instructions=_text(self.instructions).strip())
        if self.step is not None:
            settings = replace(settings, step=_step(self.step, settings))
        if self.descriptions:
            settings = replace(settings, descriptions=_descriptions(dict(self.descriptions), settings))
        if self.labellers is not None:
            names, before = _labellers(self.labellers), (*settings.former_labellers, *settings.labellers)
            names = [next(iter(Names(before).meant(name)), name) for name in names]  # Ann is still ann
            former = [name for name in before if name not in names]
            settings = replace(settings, labellers=names, former_labellers=former)
        if self.overlap is not None:
            settings = replace(settings, overlap=_overlap(self.overlap, settings))
        return settings


def _text(instructions: str | PathLike[str]) -> str:
    if not isinstance(instructions, str):
        try:
            with open_text(Path(instructions)) as file:
                return _text(file.read(LONGEST_INSTRUCTIONS + 1))
        except OSError as error:
            raise InputError(f"cannot read {instructions}: {error.strerror}") from error
        except UnicodeError as error:
            raise InputError(f"{instructions} is not UTF-8 text: save it as plain text") from error
    if len(instructions) > LONGEST_INSTRUCTIONS:
        raise InputError(f"the instructions pass the limit of {LONGEST_INSTRUCTIONS:,} characters")
    if re.fullmatch(r"\S+\.(txt|md)", instructions):
        raise InputError(f"{instructions} looks like a file: use --instructions-file, or a Path in Python")
    return instructions


def _step(step: float, settings: Settings) -> float:
    if not settings.bounds or settings.pair:
        raise InputError("a step is for a scale of ratings, which needs --metric mean and --bounds")
    low, high = settings.bounds
    if not 0 < step <= high - low or not math.isclose((high - low) / step, round((high - low) / step)):
        raise InputError(f"steps of {step:g} do not lead from {low:g} to {high:g}")
    return step


def _descriptions(given: Mapping[Any, str], settings: Settings) -> dict[str, str]:
    options, descriptions = Form.of(settings).options, dict(settings.descriptions)
    for name, text in given.items():
        if len(meant := Names(options).meant(str(name).strip())) != 1:
            choice = f"choose from {listed(options)}" if options else "these labels are typed numbers"
            raise InputError(f"there is no answer {quoted(str(name))} to describe: {choice}")
        descriptions[meant[0]] = str(text).strip()
    return {name: text for name, text in descriptions.items() if text}


def _labellers(given: Sequence[str]) -> list[str]:
    names = [str(name).strip() for name in ([given] if isinstance(given, str) else given)]
    known = Names(names)
    for name in names:
        if not LABELLER_NAME.fullmatch(name):
            raise InputError(
                f"a labeller's name is up to 40 letters, digits, spaces and hyphens, not {quoted(name)}; "
                "repeat --labeller for each"
            )
        if len(known.alike(name)) > 1:
            raise InputError(f"the labeller {quoted(name)} is named twice")
    return names


def _overlap(overlap: float, settings: Settings) -> float:
    if not 0 <= overlap <= 1:
        raise InputError(f"the overlap is a share of the rows, from 0 to 1, such as 0.2; not {overlap:g}")
    if overlap and len(settings.labellers) < 2:
        raise InputError("an overlap needs two labellers or more: repeat --labeller for each")
    return float(overlap)
