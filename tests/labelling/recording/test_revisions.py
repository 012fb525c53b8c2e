"""An older answer never replaces a newer one, whatever the order of pages, saves, corrections and top-ups."""

import random
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pytest

from alframe import InputError, Study

CLASSES = ["bird", "cat", "dog"]
SHEET = "study/to_label.csv"


@dataclass
class Said:
    """An answer, its time, and the times of the recorded answers that whoever gave it could know of."""

    label: str
    time: int
    browser: int | None = None
    knew: set = field(default_factory=set)


class Machine:
    """Two browsers with the real page, an owner, and a model of who knew what."""

    def __init__(self, browser, chance):
        self.study, self.chance, self.time = Study("study"), chance, 0
        self.ids = self.study.select("pets.csv", 2).pending
        self.record, self.files, self.said, self.shown = {}, [], [{}, {}], [set(), set()]
        self.pages = [browser.new_context(offline=True).new_page() for _ in range(2)]
        for number, page in enumerate(self.pages):
            page.add_init_script("performance.now = () => -3.6e6")
            self.reopen(number)

    def reopen(self, number):
        """A browser gets today's page, and until then keeps the one that it was sent."""
        self.pages[number].goto(Path(shutil.copy("study/to_label.html", f"{number}.html")).resolve().as_uri())
        self.shown[number] = {said.time for said in self.record.values()}

    def answer(self, number):
        page, label = self.pages[number], self.chance.choice(CLASSES)
        if ids := page.evaluate("rows().map(row => row.id)"):
            page.evaluate("id => go(rows().find(row => row.id === id))", name := self.chance.choice(ids[:3]))
            page.keyboard.press(str(CLASSES.index(label) + 1))
            self.said[number][name] = Said(label, self.time, number, self.shown[number])

    def save(self, number):
        with self.pages[number].expect_download() as started:
            self.pages[number].evaluate("save()")
        started.value.save_as(path := f"saved-{self.time}.csv")
        self.files.append((path, dict(self.said[number])))

    def take(self, _):
        if not self.files:
            return
        path, answers = self.chance.choice(self.files[-3:] if self.chance.random() < 0.7 else self.files)
        before, receipt = self.study.labels, self.study.record(path, correct=True)
        for name, said in answers.items():
            if (old := self.record.get(name)) is said:
                continue
            if old is None or old.time in said.knew or (old.browser == said.browser and old.time < said.time):
                assert old is None or old.time < said.time
                if old and old.label == said.label:  # whoever knew the old one knows as much as there is
                    for known in (
                        *self.shown,
                        *(one.knew for _, saved in self.files for one in saved.values()),
                    ):
                        known |= {said.time} if old.time in known else set()
                self.record[name] = said
        changed = {
            (name, label, now) for name, label in before.items() if (now := self.study.labels[name]) != label
        }
        assert {(one.id, one.old, one.new) for one in receipt.changes} == changed

    def correct(self, _):
        name = self.chance.choice(self.ids)
        label = self.chance.choice([one for one in CLASSES if one != self.study.labels.get(name)])
        self.study.record({name: label}, correct=True)
        self.record[name] = Said(label, self.time)

    def top_up(self, _):
        self.study.select(budget=len(self.study.labels) + len(self.study.pending) + 1)

    def step(self):
        self.time += 1
        steps = (self.answer, self.save, self.take, self.reopen, self.correct, self.top_up)
        self.chance.choices(steps, (7, 4, 5, 3, 1, 0.5))[0](self.chance.randrange(2))
        assert self.study.labels == {name: said.label for name, said in self.record.items()}


@pytest.mark.parametrize("seed", range(3))
def test_the_record_is_the_latest_answer_of_anyone_who_knew_the_one_before(browser, pets, seed):
    machine = Machine(browser, random.Random(seed))
    for _ in range(80):
        machine.step()
    for page in machine.pages:
        page.context.close()
    assert len(machine.study.history) > len(machine.study.labels)


def test_a_row_changed_with_back_does_not_undo_its_owner_after_a_top_up(visit, save, pets):
    study = Study("study")
    first, _ = study.select("pets.csv", 2).pending
    page = visit("study/to_label.html")
    for key in ("1", "ArrowLeft", "2", "1"):
        page.keyboard.press(key)
    study.record(shutil.copy(save(page), "old.csv"))
    study.record({first: "bird"}, correct=True)
    study.select(budget=3)
    page = visit("study/to_label.html")
    page.keyboard.press("3")
    assert study.record(save(page)).new == 1
    assert "Passed over 'cat'" in str(study.record("old.csv", correct=True))
    assert study.labels[first] == "bird"


def test_a_saved_file_that_its_owner_edits_corrects_once_and_the_page_does_not_undo_that(visit, save, pets):
    study = Study("study")
    (name,) = study.select("pets.csv", 1).pending
    page = visit("study/to_label.html")
    page.keyboard.press("1")
    pd.read_csv(saved := save(page)).assign(label="dog").to_csv("edited.csv", index=False)
    for path in ("edited.csv", saved):
        study.record(path, correct=True)
    assert study.labels == {name: "dog"}


def test_a_sheet_that_comes_back_again_adds_and_corrects_but_undoes_nothing(pets):
    study = Study("study")
    first, second, third = study.select("pets.csv", 3).pending
    sheet = pd.read_csv(SHEET)
    sheet.assign(label=["cat", "cat", ""]).to_csv(SHEET, index=False)
    study.record(SHEET)
    study.record({first: "dog"}, correct=True)
    sheet.assign(label=["cat", "bird", "cat"]).to_csv(SHEET, index=False)
    with pytest.raises(InputError, match=r"line 3: .* only --correct replaces"):
        study.record(SHEET)
    receipt = study.record(SHEET, correct=True)
    assert study.labels == {first: "dog", second: "bird", third: "cat"}
    assert receipt.changes == ((second, "", "cat", "bird"),)
    assert receipt.superseded == ((first, "", "dog", "cat"),)


def test_a_decision_that_the_labellers_have_overtaken_neither_stands_nor_spoils_the_others(visit, save, pets):
    study = Study("study")
    first, second = study.select("pets.csv", 2, labellers=["a", "b"], overlap=1).pending
    for labeller, label in (("a", "cat"), ("b", "dog")):
        study.record({first: label, second: label}, labeller=labeller)
    page = visit("study/disagreements.html")
    page.keyboard.type("11")
    stale = shutil.copy(save(page), "stale.csv")
    study.record({first: "cat"}, labeller="b", correct=True)
    fresh = save(visit("study/disagreements.html"))
    assert list(pd.read_csv(fresh)["id"]) == [second]
    for path in (stale, fresh):
        study.record(path)
    assert study.labels == {first: "cat", second: "bird"}


def test_the_receipt_lists_a_labellers_correction_and_the_label_that_it_withdraws(pets):
    study = Study("study")
    (name,) = study.select("pets.csv", 1, labellers=["a", "b"], overlap=1).pending
    for labeller in "ab":
        study.record({name: "cat"}, labeller=labeller)
    assert str(study.record({name: "dog"}, labeller="a", correct=True)).splitlines()[1:] == [
        f"  Changed '{name}' by a from 'cat' to 'dog'",
        f"  Changed '{name}' from 'cat' to pending",
    ]
