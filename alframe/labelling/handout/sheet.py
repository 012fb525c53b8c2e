"""A sheet that people fill in. It may hold their only copy of a day's work."""

import csv
import io
import itertools
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from alframe.errors import InputError
from alframe.labelling.handout.files import Files
from alframe.labelling.handout.items import Item, as_cell, heading
from alframe.labelling.preferences import LEFT, RIGHT
from alframe.labelling.recording.answers import ANSWERS, Answers, match, read_answers
from alframe.labelling.recording.origin import LABELLER, STUDY
from alframe.labelling.store import Store
from alframe.tables.text import read_text
from alframe.wording import command, counted

OURS = {"id", "label", LABELLER, STUDY, ANSWERS}


class Sheet:
    """The sheet at `path`, as it now stands.

    Attributes:
        ids: the asked rows that it lists.
    """

    def __init__(self, path: Path, store: Store) -> None:
        self._path, self._store = path, store
        self._answers = self._read()
        self.ids = set(self._answers.ids.values()) if self._answers else set()
        names = [*store.document("pool")["columns"], *((LEFT, RIGHT) if store.settings().pair else ())]
        self._showable = {heading(name).lower() for name in names} - OURS

    def shows(self, names: Iterable[str]) -> bool:
        """Whether it has these columns of the predictions, and no others of them."""
        found = {name.lower() for name in self._answers.table.columns} if self._answers else set()
        return found & self._showable == {heading(name).lower() for name in names} - OURS

    def check_recorded(self) -> None:
        """Refuse to go on if the sheet holds an answer that the study does not."""
        if not self._answers:
            return
        recorded = {(answer.id, "", answer.label) for answer in self._store.answers()}
        recorded |= {response[:3] for response in self._store.responses()}
        given = {response[:3] for response in self._answers.responses.values() if response.label}
        if count := len(self._answers.faults) + len(given - recorded):
            record = command("alframe", "record", self._path.parent, self._path)
            raise InputError(
                f"{self._path} holds {counted(count, 'unrecorded answer')}, so it is left as it is: "
                f"run `{record}` first, or move the sheet away"
            )

    def replace(self, items: Sequence[Item], shown: Sequence[str], origin: Mapping[str, str]) -> None:
        """List the `shown` columns of `items`, and the cells of `origin`. With no items, the sheet goes."""
        self.check_recorded()
        files = Files(self._path.parent, self._store)
        if files.is_ours(self._path.name, editable=True) and self._has_notes():
            spares = (self._path.with_suffix(f".{number}.csv") for number in itertools.count(1))
            shutil.copy(self._path, next(path for path in spares if not path.exists()))
        if not items:
            files.remove(self._path.name, editable=True)
            return
        rows = ([item.id, "", *(item.cells[name] for name in shown), *origin.values()] for item in items)
        files.write(
            self._path.name, to_csv(["id", "label", *map(heading, shown), *origin], rows), editable=True
        )

    def _has_notes(self) -> bool:
        """Whether anything is written outside the cells handed out: beside, above or below them."""
        if not self._answers:
            return False
        table = self._answers.table.take(list(self._answers.ids))
        names = [name for name in table.columns if name.lower() in self._showable | OURS]
        ours = "".join(name + "".join(table.text(name).to_pylist()) for name in names)
        return self._answers.altered or _count_content(read_text(self._path)) > _count_content(ours)

    def _read(self) -> Answers | None:
        if not self._path.exists() or not self._path.stat().st_size:
            return None
        try:
            return match(read_answers(self._path), self._store)
        except InputError as error:
            raise InputError(f"the sheet may hold answers, so it is left as it is: {error}") from error


def to_csv(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """A CSV in which a spreadsheet takes no cell below the header for a formula, whatever its separator."""
    file = io.StringIO()
    csv.writer(file, quoting=csv.QUOTE_ALL).writerows([header, *(map(as_cell, row) for row in rows)])
    # Excel misreads UTF-8 without the mark, and many scripts trip over it: so only where it matters.
    text = file.getvalue()
    return text if text.isascii() else "\N{BYTE ORDER MARK}" + text


def _count_content(text: str) -> int:
    """How many characters are neither space nor a CSV's own punctuation."""
    return len(re.sub(r'[\s,;|"]+', "", text))
