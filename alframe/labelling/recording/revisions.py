"""Whether an answer is older than the one on record, which it must then never replace.

A row's revision counts the answers on record from one labeller, or from the owner. With each answer a page
saves the revision that it showed, its browser, and a serial number that grows in that browser. The answer is
superseded if that browser's same or a later one has been taken, or if another hand has since changed the row.

A sheet or a Label Studio export cannot say when an answer was given, so one of theirs is superseded if it has
been taken before. A user's own table is their word at the time that they record it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from alframe.labelling.recording.labels import read_labels
from alframe.labelling.recording.origin import GIVEN, STUDY
from alframe.labelling.settings import Settings
from alframe.labelling.store import OWNER, Accepted, Response, Store
from alframe.tables.table import Table, as_text

CELL = re.compile(r"r(\d{1,9}) (\w+) (\d{1,18}) (.*)", re.DOTALL)  # as in saving.js; the label is last


class Version(NamedTuple):
    """When an answer was given. One from a sheet has no browser."""

    revision: int = 0
    browser: str = ""
    serial: int = 0


def read_versions(table: Table, responses: Mapping[int, Response], settings: Settings) -> dict[int, Version]:
    """By row, if the table is one of the study's files. A saved label that was edited counts as a sheet's."""
    given = dict.fromkeys(responses, Version()) if table.find(STUDY) else {}
    if column := table.find(GIVEN):
        cells = [CELL.fullmatch(cell) for cell in table.text(column).to_pylist()]
        saved = replace(table, columns={"label": as_text([cell[4] if cell else "" for cell in cells])})
        labels = read_labels(saved, {row: one.id for row, one in responses.items()}, settings, {})
        for row, response in responses.items():
            if (cell := cells[row]) and labels[row] == response.label:
                given[row] = Version(int(cell[1]), cell[2], int(cell[3]))
    return given


class Revisions:
    def __init__(self, store: Store) -> None:
        self._counts = Counter((name, OWNER) for name in store.answered())
        self._counts.update(one[:2] for one in store.responses() if one.labeller and one.label)
        self._accepted: dict[tuple[str, str], list[Accepted]] = defaultdict(list)
        for one in store.accepted():
            self._accepted[one.id, one.labeller].append(one)

    def of(self, name: str, labeller: str) -> int:
        return self._counts[name, labeller]

    def browsers(self, name: str, labeller: str) -> dict[str, tuple[int, int]]:
        """The serial number of the last answer taken from each browser, and the revision that it left."""
        taken = self._accepted.get((name, labeller), ())
        return {one.browser: (one.serial, one.revision) for one in taken if one.browser}

    def supersede(self, response: Response, given: Version) -> bool:
        name, labeller = response.id, response.labeller
        if not given.browser:
            taken = self._accepted.get((name, labeller), ())
            return any(one.label == response.label and not one.browser for one in taken)
        serial, revision = self.browsers(name, labeller).get(given.browser, (-1, 0))
        return given.serial <= serial or max(given.revision, revision) < self.of(name, labeller)

    def accepted(self, response: Response, given: Version) -> Accepted:
        """The note of an answer that has just been stored."""
        return Accepted(*response[:3], given.browser, given.serial, self.of(*response[:2]))
