"""Whose answers a file holds: which study's, and which labeller's."""

import re
from contextlib import suppress
from pathlib import Path

from alframe.errors import InputError
from alframe.labelling.settings import Settings
from alframe.labelling.store import OWNER, open_store
from alframe.tables.names import Names
from alframe.tables.table import Table
from alframe.wording import listed, quoted

STUDY, GIVEN, LABELLER = "alframe_study", "alframe_given", "labeller"


def study_name(folder: Path, settings: Settings) -> str:
    return settings.name or folder.resolve().name


def code(settings: Settings) -> str:
    return f"({settings.key[:8]})"


def stamp(folder: Path, settings: Settings) -> str:
    """What a study writes in the files that come back to it. The name may change, and the key does not."""
    return f"{study_name(folder, settings)} {code(settings)}"


def check_study(table: Table, settings: Settings) -> None:
    """Refuse a table that has another study's stamp. One with no stamp is the user's own."""
    cells = table.text(column).to_pylist() if (column := table.find(STUDY)) else []
    # Each study has its own sides for a pair.
    remedy = "" if settings.pair else f". To use them here all the same, remove the column {column}"
    for row, cell in enumerate(cells):
        if cell and not cell.endswith(code(settings)):
            raise table.fault(
                row,
                f"these answers are for another study, {quoted(cell)}, and this one's code is "
                f"{settings.key[:8]}; nothing was stored{remedy}",
            )


def check_folder(path: Path, folder: Path, settings: Settings) -> None:
    """Refuse another study's sheet where it lies, since the sheets of formats 1 and 2 have no stamp."""
    key = settings.key
    if re.fullmatch(r"to_label(\.\d+)?", path.stem) and path.parent.resolve() != folder.resolve():
        with suppress(InputError), open_store(path.parent) as store:
            key = store.settings().key
    if key != settings.key:
        raise InputError(
            f"{path} is the sheet of another study; nothing was stored. "
            "To use its answers here all the same, record a copy from outside that folder"
        )


def read_labellers(
    table: Table, settings: Settings, default: str | None, faults: dict[int, str]
) -> list[str]:
    """Each row's labeller: the one that it names, or else `default`, or else the owner."""
    team = [*settings.labellers, *settings.former_labellers]
    known, column = Names(team), table.find(LABELLER)
    choice = f"is not one of {listed(team)}" if team else "is unknown: name labellers with select --labeller"
    if default and not known.meant(default):
        raise InputError(f"the labeller {quoted(default)} {choice}")
    labellers = []
    for row, cell in enumerate(table.text(column).to_pylist() if column and team else [""] * len(table)):
        name = cell or default or OWNER
        if name and not known.meant(name):
            faults[row] = f"the labeller {quoted(name)} {choice}"
        labellers.append(next(iter(known.meant(name)), name))
    return labellers
