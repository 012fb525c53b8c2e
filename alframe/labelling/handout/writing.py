"""Keeps the labellers' files in step with the study."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from alframe.labelling.handout import label_studio
from alframe.labelling.handout.files import Files
from alframe.labelling.handout.forms import how_to_write
from alframe.labelling.handout.items import Item, as_shown, load_items, shown_names
from alframe.labelling.handout.page import labelling_page, page_row
from alframe.labelling.handout.sheet import Sheet
from alframe.labelling.preferences import LEFT, RIGHT, as_answered
from alframe.labelling.recording.answers import ANSWERS
from alframe.labelling.recording.origin import LABELLER, STUDY, stamp, study_name
from alframe.labelling.recording.revisions import Revisions
from alframe.labelling.recording.team import Team
from alframe.labelling.store import INITIAL, OWNER, Store
from alframe.tables import Predictions

SHEET, PAGE, TASKS = "to_label.csv", "to_label.html", "label_studio_tasks.json"
CONFIG, INSTRUCTIONS = "label_studio_config.xml", "to_label_instructions.txt"
DISAGREEMENTS = "disagreements"
EARLIER_BYTES = 20 * 10**6  # of the recorded rows that a page keeps, for corrections


def file_of(labeller: str, name: str) -> str:
    """A labeller's own version of a file, as to_label-ann.csv."""
    return name.replace(".", f"-{labeller}.") if labeller else name


class Handout:
    """The files in a study's folder. Write them while holding its lock, so that the last writer's stay."""

    def __init__(self, folder: Path, store: Store, predictions: Predictions) -> None:
        self._folder, self._store, self._settings = folder, store, store.settings()
        self._team, self._shown, self._files = Team(store), predictions, Files(folder, store)
        # Those who have left keep a page, since their browser may hold answers that only it can save.
        everyone = (*self._settings.labellers, *self._settings.former_labellers, OWNER)
        self.awaited = {name: self._team.awaited(name) for name in everyone}

    def check_sheets(self) -> None:
        """Refuse to go on if a sheet that has to be replaced holds an answer that the study does not."""
        for sheet in self._outdated_sheets().values():
            sheet.check_recorded()

    def write(self) -> None:
        """Write all the files. A sheet that lists all of its labeller's rows stays as it is."""
        example = next(self._items((self._store.pending() or [*self._store.asked()])[:1]))
        self._files.write(CONFIG, label_studio.config(example, self._settings))
        self._write_instructions()
        for labeller, sheet in self._outdated_sheets().items():
            items = [*self._items(self.awaited[labeller], images=False)]
            sheet.replace(items, shown_names(self._settings), self._origin(labeller))
        self.refresh()

    def refresh(self) -> None:
        """Take the recorded rows off the pages and tasks. No labeller's sheet changes: it may be open."""
        for labeller, ids in self.awaited.items():
            if self._files.has(page := file_of(labeller, PAGE)) or ids:
                items = [*self._items(ids)]
                tasks = label_studio.tasks(items, self._settings, self._origin(labeller))
                self._files.write(file_of(labeller, TASKS), tasks)
                rows = [*self._recorded_rows(labeller), *map(page_row, items)]
                self._files.write(page, self._page(labeller, labeller, rows))
        self._write_disagreements()

    def _write_instructions(self) -> None:
        """What the page tells a labeller, for those who use a sheet."""
        how = how_to_write(self._settings)
        described = "\n".join(f"{name}: {text}" for name, text in self._settings.descriptions.items())
        parts = [self._settings.instructions, how and f"In the label column, write {how}.", described]
        if any(parts):
            self._files.write(INSTRUCTIONS, "\n\n".join(filter(None, parts)) + "\n")
        else:
            self._files.remove(INSTRUCTIONS)

    def _write_disagreements(self) -> None:
        """A page and a sheet of the rows that wait for the owner's decision."""
        disputed, page, labels = self._team.disputed(), f"{DISAGREEMENTS}.html", self._store.labels()
        if not disputed and not self._files.has(page):
            return
        items, records = [*self._items(disputed)], self._records(OWNER)
        votes = {name: self._votes(name) for name in disputed}
        rows = [page_row(item, records.get(item.id), votes[item.id]) for item in items]
        self._files.write(page, self._page(OWNER, DISAGREEMENTS, rows))
        waiting = [
            replace(item, texts=item.texts | {ANSWERS: votes[item.id]})
            for item in items
            if item.id not in labels
        ]
        Sheet(self._folder / f"{DISAGREEMENTS}.csv", self._store).replace(
            waiting, [*shown_names(self._settings), ANSWERS], self._origin(OWNER)
        )

    def _outdated_sheets(self) -> dict[str, Sheet]:
        outdated, pending = {}, set(self._store.pending())
        for labeller, ids in self.awaited.items():
            sheet = Sheet(self._folder / file_of(labeller, SHEET), self._store)
            others = (sheet.ids & pending) - {*ids}
            lacks = ids and not (sheet.ids.issuperset(ids) and sheet.shows(shown_names(self._settings)))
            if lacks or any(not self._team.response(name, labeller).label for name in others):
                outdated[labeller] = sheet
        return outdated

    def _items(self, ids: Sequence[str], images: bool = True) -> Iterator[Item]:
        for item in load_items(self._store, self._shown, ids, images):
            shown = as_shown(item, self._settings)
            if self._settings.pair:  # a path would tell whose image is on which side
                shown.paths.update(dict.fromkeys(shown.paths.keys() & {LEFT, RIGHT}, ""))
            yield shown

    def _records(self, labeller: str) -> dict[str, dict[str, Any]]:
        """A labeller's answers on record, with what tells a page whether its own are newer: see `Revisions`.

        Labels that the study started with are left out.
        """
        revisions, initial = Revisions(self._store), self._store.document(INITIAL, {"answers": 0})["answers"]
        own = set(self._store.answered()[initial:])
        return {
            name: {
                "label": as_answered(self._settings, name, label),
                "revision": revisions.of(name, labeller),
                "browsers": revisions.browsers(name, labeller),
            }
            for name in self._store.asked()
            if (labeller or name in own) and (label := self._team.response(name, labeller).label)
        }

    def _recorded_rows(self, labeller: str) -> list[dict[str, Any]]:
        """The latest in full, and any past the page's allowance by their ids alone."""
        records, rows, size = self._records(labeller), [], 0
        latest = [*reversed(records)]
        for item in self._items(latest):
            rows.append(page_row(item, records[item.id]))
            if (size := size + sum(map(len, (*item.texts.values(), *item.images.values())))) >= EARLIER_BYTES:
                break
        rows += (page_row(Item(name, {}, {}, {}), records[name]) for name in latest[len(rows) :])
        return rows[::-1]

    def _votes(self, name: str) -> str:
        said = [self._team.response(name, labeller) for labeller in self._team.votes(name)]
        return "\n".join(
            f"{one.labeller}: {as_answered(self._settings, name, one.label)}"
            + (f" ({': '.join(filter(None, (one.mark, one.note)))})" if one.mark else "")
            for one in said
        )

    def _origin(self, labeller: str) -> dict[str, str]:
        return ({LABELLER: labeller} if labeller else {}) | {STUDY: stamp(self._folder, self._settings)}

    def _page(self, labeller: str, reader: str, rows: list[dict[str, Any]]) -> str:
        name, decides = study_name(self._folder, self._settings), reader != labeller
        return labelling_page(self._settings, name, reader, self._origin(labeller), rows, decides)
