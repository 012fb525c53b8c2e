"""Labels of several numbers, which people write and a study keeps as one cell: `cat|dog`, or `3 of 10`."""

import re
from collections.abc import Sequence

from alframe.errors import InputError
from alframe.labelling.settings import Settings
from alframe.tables.lists import entries
from alframe.tables.names import Names
from alframe.tables.sets import FLAGS, NO_CLASS
from alframe.wording import listed, quoted

COUNT = r"((?:0|[1-9]\d{0,14})(?:\.\d+)?)"
# A spreadsheet makes a date of 3/10, and a bare comma may be a decimal mark.
BETWEEN = r"(?:\s*(?i:of|/|;|\|)\s*|,?\s+)"
DATE = re.compile(r"\d\d?/\d\d?/(19|20)\d\d|(19|20)\d\d/\d\d?/\d\d?")  # as it saves 3/1/2


def decode_label(settings: Settings, label: str) -> str | list[float]:
    """A stored label as the loop takes it."""
    if settings.multilabel:
        chosen = set(label.split("|"))
        return [float(name in chosen) for name in settings.classes or ()]
    return [float(count) for count in label.replace(" of ", " ").split()] if settings.counts else label


def check_classes(classes: Sequence[str]) -> None:
    for name in classes:
        if "|" in name or name.lower() == NO_CLASS:
            raise InputError(
                f"rename the class {quoted(name)}: answers join their classes with |, or say {NO_CLASS}"
            )


def read_counts(cell: str, names: Sequence[str], bounds: Sequence[float] | None = None) -> str:
    """
    >>> read_counts("3/10", "ab"), read_counts("[3.0,10]", "ab"), read_counts("3, 0, 1", "abc")
    ('3 of 10', '3 of 10', '3 0 1')
    """
    counts = re.fullmatch("'?" + BETWEEN.join([COUNT] * len(names)), " ".join(entries(cell) or [cell]))
    if not counts or DATE.fullmatch(cell):
        raise InputError(
            f"the label {quoted(cell)} is not {asked_counts(names)}: "
            "write it in that form, which a spreadsheet does not take for a date"
        )
    if bounds and not all(bounds[0] <= float(count) <= bounds[1] for count in counts.groups()):
        raise InputError(f"the label {quoted(cell)} is outside the bounds, {bounds[0]:g} to {bounds[1]:g}")
    return (" of " if len(names) == 2 else " ").join(f"{float(count):.15g}" for count in counts.groups())


def asked_counts(names: Sequence[str]) -> str:
    """What to type, in words."""
    if len(names) == 2:
        return "two counts, such as 3 of 10"
    return f"the {', '.join(names[:-1])} and {names[-1]}, such as 3 0 1"


class SetReader:
    """Reads a set of classes from their names, or from a 0 or a 1 for each.

    >>> read = SetReader(["cat", "dog", "owl"])
    >>> read("Owl, cat"), read("[1, 0, 1]"), read("[]")
    ('cat|owl', 'cat|owl', '(none)')
    """

    def __init__(self, classes: Sequence[str]) -> None:
        self._classes, self._known = classes, Names(classes)

    def __call__(self, cell: str) -> str:
        parts = self._parts(cell)
        readings = {found for found in (self._by_name(parts), self._by_place(cell, parts)) if found}
        if len(readings) > 1:
            raise InputError(
                f"the label {quoted(cell)} may name classes, or give a 0 or a 1 for each: "
                f"write {' or '.join(sorted(readings))}"
            )
        if not readings:
            raise InputError(
                f"the label {quoted(cell)} is not a set of the classes {listed(self._classes)}: "
                f"name each once with | between, or write {NO_CLASS} alone"
            )
        return readings.pop()

    def _parts(self, cell: str) -> list[str]:
        if self._known.meant(cell):
            return [cell]
        if cell.lower() in (NO_CLASS, NO_CLASS.strip("()")):
            return []
        if (found := entries(cell)) is not None:
            return found
        mark = next((mark for mark in "|;," if mark in cell), None)
        return [part.strip() for part in cell.removeprefix("'").split(mark) if part.strip()]

    def _by_name(self, parts: list[str]) -> str | None:
        meant = [self._known.meant(part) for part in parts]
        chosen = {names[0] for names in meant if len(names) == 1}
        return self._joined([name in chosen for name in self._classes]) if len(chosen) == len(parts) else None

    def _by_place(self, cell: str, parts: list[str]) -> str | None:
        flags = [FLAGS.get(part.lower().removesuffix(".0")) for part in parts]
        fits = "|" not in cell and len(flags) == len(self._classes) and None not in flags
        return self._joined(flags) if fits else None

    def _joined(self, flags: Sequence[bool | None]) -> str:
        return "|".join(name for name, flag in zip(self._classes, flags, strict=True) if flag) or NO_CLASS
