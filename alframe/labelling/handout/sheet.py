"""The sheet that labellers fill in. It may hold their only copy of a day's work."""

import csv
import io
import itertools
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from alframe.atomic import write_whole
from alframe.errors import InputError
from alframe.labelling.files import counted
from alframe.labelling.handout.items import Item
from alframe.labelling.recording import label_studio
from alframe.labelling.recording.answers import Answers, match, read_answers
from alframe.labelling.store import Store
from alframe.tables.names import NUMBER

SHEET = "to_label.csv"


class Sheet:
    """The sheet as it now stands in a study's folder, given the predictions' other `columns`.

    Attributes:
        ids: the asked rows that it lists.
        current: whether it has every pending row, and the columns to show.
    """

    def __init__(self, folder: Path, store: Store, columns: Iterable[str]) -> None:
        self._path, self._store = folder / SHEET, store
        self._show = [name for name in store.settings().show if name != "id"]
        self._answers = self._read()
        found = {name.lower() for name in self._answers.table.columns} if self._answers else set()
        known, shown = ({_heading(name).lower() for name in names} for names in (columns, self._show))
        self._annotated = bool(found - known - {"id", "label"})
        self.ids = self._answers.blank | self._answers.labels.keys() if self._answers else set()
        self.current = self.ids.issuperset(store.pending()) and found & known == shown

    def check(self) -> None:
        """Refuse to go on if the sheet has to be replaced, and holds an answer that the study does not."""
        if self._answers and not self.current:
            on_record = {(answer.id, answer.label) for answer in self._store.answers()}
            if count := len(self._answers.faults) + len(self._answers.labels.items() - on_record):
                command = shlex.join(["alframe", "record", str(self._path.parent), str(self._path)])
                raise InputError(
                    f"{self._path} holds {counted(count, 'unrecorded answer')}, so it is left as it is: "
                    f"run `{command}` first, or move the sheet away"
                )

    def replace(self, items: Sequence[Item]) -> None:
        if self._annotated:  # a labeller added a column, perhaps of notes
            spares = (self._path.with_suffix(f".{number}.csv") for number in itertools.count(1))
            write_whole(next(path for path in spares if not path.exists()), self._path.read_bytes().decode())
        file = io.StringIO()
        writer = csv.writer(file)
        writer.writerow(["id", "label", *map(_heading, self._show)])
        for item in items:
            shown = item.texts | item.paths
            writer.writerow(map(as_cell, [item.id, "", *(shown[name] for name in self._show)]))
        # Excel misreads UTF-8 without the mark, and many scripts trip over it: so only where it matters.
        text = file.getvalue()
        write_whole(self._path, text if text.isascii() else "\N{BYTE ORDER MARK}" + text)

    def _read(self) -> Answers | None:
        if not self._path.exists() or not self._path.stat().st_size:
            return None
        try:
            return match(read_answers(self._path), self._store)
        except InputError as error:
            raise InputError(f"the sheet may hold answers, so it is left as it is: {error}") from error


def as_cell(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    formula = re.match(r"'*[=+\-@]", text) and not NUMBER.fullmatch(text)
    return f"'{text}" if formula else text


def _heading(name: str) -> str:
    """A shown column must not pass for the id when the sheet comes back."""
    return as_cell(f"{name} (shown)" if name.lower() == label_studio.ID else name)
