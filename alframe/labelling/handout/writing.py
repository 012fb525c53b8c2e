"""Keeps the labellers' files in step with the study."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from alframe.labelling.handout import label_studio
from alframe.labelling.handout.files import Files
from alframe.labelling.handout.forms import how_to_write
from alframe.labelling.handout.items import Item, as_shown, load_items, shown_names
from alframe.labelling.handout.page import OnRecord, Page
from alframe.labelling.handout.sheet import Sheet
from alframe.labelling.preferences import LEFT, RIGHT, as_answered
from alframe.labelling.recording.answers import ANSWERS
from alframe.labelling.recording.origin import LABELLER, STUDY, stamp, study_name
from alframe.labelling.recording.revisions import Revisions
from alframe.labelling.recording.team import Team
from alframe.labelling.store import OWNER, Store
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
        example = self._items((self._store.pending() or [*self._store.asked()])[:1])[0]
        self._files.write(CONFIG, label_studio.config(example, self._settings))
        self._write_instructions()
        for labeller, sheet in self._outdated_sheets().items():
            items = self._items(self.awaited[labeller], images=False)
            sheet.replace(items, shown_names(self._settings), self._origin(labeller))
        self.refresh()

    def refresh(self) -> None:
        """Take the recorded rows off the pages and tasks. No labeller's sheet changes: it may be open."""
        for labeller, ids in self.awaited.items():
            if self._files.has(page := file_of(labeller, PAGE)) or ids:
                items, recorded = self._items(ids), self._recorded(labeller)
                tasks = label_studio.tasks(items, self._settings, self._origin(labeller))
                self._files.write(file_of(labeller, TASKS), tasks)
                html = self._page(labeller, labeller).html([*self._earlier(recorded), *items], recorded)
                self._files.write(page, html)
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
        items, votes = self._items(disputed), {name: self._votes(name) for name in disputed}
        self._files.write(page, self._page(OWNER, DISAGREEMENTS).html(items, self._recorded(OWNER), votes))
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
            others = (sheet.ids & pending) - {*ids, *self._answered(labeller)}
            if others or (
                ids and not (sheet.ids.issuperset(ids) and sheet.shows(shown_names(self._settings)))
            ):
                outdated[labeller] = sheet
        return outdated

    def _items(self, ids: Sequence[str], images: bool = True) -> list[Item]:
        items = [as_shown(item, self._settings) for item in load_items(self._store, self._shown, ids, images)]
        for item in items if self._settings.pair else ():  # a path would tell whose image is on which side
            item.paths.update(dict.fromkeys(item.paths.keys() & {LEFT, RIGHT}, ""))
        return items

    def _answered(self, labeller: str) -> list[str]:
        """The rows that have a labeller's answer on record, but for labels that the study started with."""
        own = {answer.id for answer in self._store.own_answers()}
        return [
            n
            for n in self._store.asked()
            if (labeller or n in own) and self._team.response(n, labeller).label
        ]

    def _recorded(self, labeller: str) -> dict[str, OnRecord]:
        revisions = Revisions(self._store)
        return {
            name: OnRecord(
                as_answered(self._settings, name, self._team.response(name, labeller).label),
                revisions.of(name, labeller),
                revisions.browsers(name, labeller),
            )
            for name in self._answered(labeller)
        }

    def _earlier(self, recorded: Mapping[str, OnRecord]) -> list[Item]:
        """The recorded rows: the latest in full, and any past the page's allowance by their ids alone."""
        ids, size = [name for name in self._store.asked() if name in recorded], 0
        items: list[Item] = []
        while ids and size < EARLIER_BYTES:
            ids, some = ids[:-50], self._items(ids[-50:])
            size += sum(len(cell) for item in some for cell in (*item.texts.values(), *item.images.values()))
            items = some + items
        return [Item(name, {}, {}, {}) for name in ids] + items

    def _votes(self, name: str) -> str:
        said = [self._team.response(name, labeller) for labeller in self._team.votes(name)]
        return "\n".join(
            f"{one.labeller}: {as_answered(self._settings, name, one.label)}"
            + (f" ({': '.join(filter(None, (one.mark, one.note)))})" if one.mark else "")
            for one in said
        )

    def _origin(self, labeller: str) -> dict[str, str]:
        return ({LABELLER: labeller} if labeller else {}) | {STUDY: stamp(self._folder, self._settings)}

    def _page(self, labeller: str, reader: str) -> Page:
        return Page(self._settings, study_name(self._folder, self._settings), reader, self._origin(labeller))
