"""A column that gives each row any number of classes."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from alframe.errors import InputError
from alframe.tables.classes import INTEGER, are_numbers, sort_classes, spelt_twice, widened
from alframe.tables.limits import Limits
from alframe.tables.lists import cells_of, entries
from alframe.tables.names import ClassNames
from alframe.tables.table import Table, as_text
from alframe.wording import listed, quoted

NO_CLASS = "(none)"  # since a blank is no answer
FLAGS = {"0": False, "1": True, "false": False, "true": True}


def parse_sets(table: Table, column: str, known: Sequence[str]) -> tuple[tuple[str, ...], np.ndarray]:
    """The classes, and (rows, classes) flags. A cell names its classes, or has a 0 or a 1 for each.

    Args:
        known: the classes, if the file or its owner has named them elsewhere.
    """
    cells = (
        table.text(column) if table.is_flat(column) else as_text(cells_of(table, column))
    ).dictionary_encode()
    rows = np.asarray(cells.indices)
    sets = _split(cells.dictionary.to_pylist(), ClassNames(known))
    written = {name for names in sets for name in names}
    if len({*map(len, sets)}) == 1 and len(sets[0]) > 1 and {*map(str.lower, written)} <= FLAGS.keys():
        if known and len(known) != len(sets[0]):
            raise table.fault(0, f"{column} has {len(sets[0])} entries, for {len(known)} classes")
        flags = np.array([[FLAGS[name.lower()] for name in names] for names in sets])
        return tuple(known or map(str, range(len(sets[0])))), flags[rows]
    classes = tuple(known) or widened((), sort_classes(sorted(written)))
    for name, other in spelt_twice(classes):
        raise InputError(f"{table.source}: {quoted(name)} is also spelt {quoted(other)}: use one way")
    Limits().check(table.source, cells=len(table) * len(classes))
    numbered = known and are_numbers(written) and not are_numbers(known)
    lookup = ClassNames(map(str, range(len(classes))) if numbered else classes)
    places = dict(zip(written, lookup.places(written).tolist(), strict=True))
    faults = {name: f"is not one of {listed(classes)}" for name in written if places[name] < 0}
    if not known and max(map(len, sets)) == 1:
        unsplit = (name for name in written if " " in name)
        faults |= dict.fromkeys(unsplit, "may be one class or several: name them all with --classes")
    for code, name in ((code, name) for code, names in enumerate(sets) for name in names if name in faults):
        raise table.fault(int((rows == code).argmax()), f"{quoted(name)} {faults[name]}")
    flags, codes = np.zeros((len(sets), len(classes)), bool), np.arange(len(sets)).repeat([*map(len, sets)])
    flags[codes, [places[name] for names in sets for name in names]] = True
    return classes, flags[rows]


def _split(cells: list[str], known: ClassNames) -> list[list[str]]:
    """Each cell's names: a list as Python or JSON prints it, or joined by the column's one mark."""
    mark = next((mark for mark in "|;," if any(mark in cell and not known.meant(cell) for cell in cells)), "")

    def parts(cell: str) -> list[str]:
        if known.meant(cell):
            return [cell]
        if cell.lower() == NO_CLASS:
            return []
        if (found := entries(cell)) is not None:
            return found
        if mark:
            return cell.split(mark)
        words = cell.split()
        return words if are_numbers(words) or all(map(known.meant, words)) else [cell]

    tidy = cache(lambda name: re.sub(INTEGER, r"\1", name.strip()))
    return [[*filter(None, map(tidy, parts(cell)))] for cell in cells]
