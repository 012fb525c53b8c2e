"""Keeps the labellers' files in step with the study."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from alframe.atomic import write_whole
from alframe.labelling.handout import label_studio
from alframe.labelling.handout.forms import how_to_write
from alframe.labelling.handout.items import Item, as_shown, load_items, shown_names
from alframe.labelling.handout.page import Page
from alframe.labelling.handout.sheet import ANSWERS, Sheet
from alframe.labelling.preferences import as_answered
from alframe.labelling.recording.origin import LABELLER, STUDY, stamp, study_name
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
        self._team, self._shown = Team(store), predictions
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
        write_whole(self._folder / CONFIG, label_studio.config(example, self._settings))
        self._write_instructions()
        for labeller, sheet in self._outdated_sheets().items():
            origin = self._origin(labeller) if labeller or self._settings.pair else {}
            sheet.replace(
                self._items(self.awaited[labeller], images=False), shown_names(self._settings), origin
            )
        self.refresh()

    def refresh(self) -> None:
        """Take the recorded rows off the pages and tasks. No labeller's sheet changes: it may be open."""
        for labeller, ids in self.awaited.items():
            page = self._folder / file_of(labeller, PAGE)
            if ids or page.exists():
                items, recorded = self._items(ids), self._recorded(labeller)
                tasks = label_studio.tasks(items, self._settings, self._origin(labeller))
                write_whole(self._folder / file_of(labeller, TASKS), tasks)
                write_whole(
                    page, self._page(labeller, labeller).html(self._earlier(recorded), items, recorded)
                )
        self._write_disagreements()

    def _write_instructions(self) -> None:
        """What the page tells a labeller, for those who use a sheet."""
        how, path = how_to_write(self._settings), self._folder / INSTRUCTIONS
        described = "\n".join(f"{name}: {text}" for name, text in self._settings.descriptions.items())
        parts = [self._settings.instructions, how and f"In the label column, write {how}.", described]
        if any(parts):
            write_whole(path, "\n\n".join(filter(None, parts)) + "\n")
        else:
            path.unlink(missing_ok=True)

    def _write_disagreements(self) -> None:
        """A page and a sheet of the rows that wait for the owner's decision."""
        disputed, page = self._team.disputed(), self._folder / f"{DISAGREEMENTS}.html"
        if not disputed and not page.exists():
            return
        recorded, labels = self._recorded(OWNER), self._store.labels()
        items = [
            replace(item, texts=item.texts | {ANSWERS: self._votes(item.id)})
            for item in self._items(disputed)
        ]
        decided, waiting = ([item for item in items if (item.id in labels) == has] for has in (True, False))
        history = {item.id: recorded[item.id] for item in decided}
        write_whole(page, self._page(OWNER, DISAGREEMENTS).html(decided, waiting, history))
        Sheet(page.with_suffix(".csv"), self._store).replace(
            waiting, [*shown_names(self._settings), ANSWERS], self._origin(OWNER)
        )

    def _outdated_sheets(self) -> dict[str, Sheet]:
        outdated, pending = {}, set(self._store.pending())
        for labeller, ids in self.awaited.items():
            sheet = Sheet(self._folder / file_of(labeller, SHEET), self._store)
            others = (sheet.ids & pending) - {*ids, *self._recorded(labeller)}
            if others or (
                ids and not (sheet.ids.issuperset(ids) and sheet.shows(shown_names(self._settings)))
            ):
                outdated[labeller] = sheet
        return outdated

    def _items(self, ids: Sequence[str], images: bool = True) -> list[Item]:
        return [as_shown(item, self._settings) for item in load_items(self._store, self._shown, ids, images)]

    def _recorded(self, labeller: str) -> dict[str, list[str]]:
        """Every label that is or was on record from a labeller, by id, as they gave it."""
        said = [one for one in self._store.responses() if one.labeller == labeller] if labeller else None
        recorded = defaultdict(list)
        for one in self._store.own_answers() if said is None else said:
            if one.label:
                recorded[one.id].append(as_answered(self._settings, one.id, one.label))
        return {
            name: labels for name, labels in recorded.items() if self._team.response(name, labeller).label
        }

    def _earlier(self, recorded: Mapping[str, list[str]]) -> list[Item]:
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
