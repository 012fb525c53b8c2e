"""The labelling page, driven in headless Chromium."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from alframe import InputError, Pool
from alframe.labelling import Study

SCRIPT = "</script><script>window.broken = 1</script><img src=x onerror='window.broken = 1'>"


@pytest.fixture
def pictures():
    """A study of five images, of which row n is 10 + n pixels wide."""
    Path("data/img").mkdir(parents=True)
    for row in range(5):
        Image.new("RGB", (10 + row, 10), "teal").save(f"data/img/{row}.png")
    frame = pd.DataFrame({"id": [f"00{row}" for row in range(5)], "prediction": ["cat", "dog"] * 2 + ["cat"]})
    frame.assign(file=[f"img/{row}.png" for row in range(5)]).to_csv("data/p.csv", index=False)
    Study("study").select("data/p.csv")
    shutil.rmtree("data")
    return Study("study")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def widths(page, selector):
    return page.eval_on_selector_all(
        selector, "images => Promise.all(images.map(image => image.decode().then(() => image.naturalWidth)))"
    )


def test_keys_label_go_back_and_skip_survive_a_reload_and_are_saved(visit, save, pictures):
    ids, page = pictures.pending, visit("study/to_label.html")
    assert widths(page, "#item img") == [10 + int(ids[0])]
    press(page, "1", "1", "ArrowLeft", "2", "ArrowRight", "x")
    page.reload()
    assert (page.inner_text("#id"), page.inner_text("#count")) == (ids[3], "2 of 5 labelled, 1 skipped")
    assert widths(page, "#item img") == [10 + int(ids[3])]
    page.click("#classes button[value=dog]")
    press(page, "Space", "1")
    assert pictures.record(save(page)).blank == 1
    assert pictures.labels == {ids[0]: "cat", ids[1]: "dog", ids[3]: "dog", ids[4]: "cat"}
    assert [response.id for response in pictures.estimate().progress.skipped] == [ids[2]]
    page.click("#revisit")
    assert page.inner_text("#id") == ids[2]
    press(page, "2")
    pictures.record(save(page))
    assert (pictures.labels[ids[2]], pictures.pending) == ("dog", [])


def test_unsaved_answers_outlast_a_top_up_and_stay_with_their_study(visit, pets):
    for folder in ("study", "other"):
        Study(folder).select("pets.csv", 3)
    press(visit("study/to_label.html"), "1", "2")
    Study("study").select(budget=6)
    assert visit("study/to_label.html").inner_text("#count") == "2 of 6 labelled"
    assert visit("other/to_label.html").inner_text("#count") == "0 of 3 labelled"


def test_markup_and_formulas_stay_text(visit, save):
    study, name, label = Study("study"), f'=A1,"é{SCRIPT}', f"@$x^{{$ {SCRIPT}"
    frame = pd.DataFrame({"id": [name], "prediction": ["cat"], "text": [SCRIPT], "site": [label]})
    study.select(frame, add_classes=[label], name=SCRIPT, instructions=SCRIPT, descriptions={label: SCRIPT})
    page = visit("study/to_label.html")
    assert page.inner_text("#instructions") == page.inner_text("#descriptions dd") == SCRIPT
    press(page, "Escape")
    assert (page.inner_text("#id"), page.inner_text("#item .text")) == (name, SCRIPT)
    page.keyboard.type(f"?={SCRIPT}\n2")
    press(page, "Escape", "Escape")
    assert study.record(saved := save(page)).progress.unsure[0].note == f"={SCRIPT}"
    assert study.labels == {name: label}
    assert all(cell.startswith("'") for cell in pd.read_csv(saved).iloc[0, [0, 1, 3]])
    assert page.evaluate("window.broken") is None


def test_a_correction_outlasts_a_top_up_and_the_owners_is_not_undone(visit, save, pets):
    study = Study("study")
    first, second, _ = study.select("pets.csv", 3).pending
    page = visit("study/to_label.html")
    press(page, "1", "1", "1")
    study.record(save(page))
    press(page, "Escape", "ArrowUp", "ArrowUp", "Enter", "3")
    study.record({second: "cat"}, correct=True)
    study.select(budget=4)
    page = visit("study/to_label.html")
    press(page, "2")
    with pytest.raises(InputError, match="is 'dog' here, but 'bird' on record"):
        study.record(save(page))
    receipt = study.record(save(page), correct=True)
    assert (receipt.new, receipt.corrected) == (1, 1)
    assert list(study.labels.values()) == ["dog", "cat", "bird", "cat"]

    page = visit("study/to_label.html")  # back to a label that was on record before
    page.click("#review")
    page.click(f"#entries [value='{first}']")
    press(page, "1")
    save(page)
    study.record(save(page), correct=True)
    assert study.labels[first] == "bird"


def test_going_back_and_forward_erases_nothing(visit, pets):
    ids, page = Study("study").select("pets.csv", 4).pending, visit("study/to_label.html")
    press(page, "1", "2", "3", *["ArrowLeft"] * 4)
    assert (page.inner_text("#id"), page.inner_text("#count")) == (ids[0], "3 of 4 labelled")
    press(page, "ArrowRight")
    assert page.inner_text("#classes [aria-pressed=true]") == "2 cat"
    press(page, "Delete", "ArrowLeft", "3")
    assert page.inner_text("#id") == ids[1]
    press(page, "Escape")
    assert page.locator("#entries .said").all_inner_texts() == ["dog", "dog"]


def test_an_unsure_row_keeps_its_note_and_its_label_counts(visit, save, pets):
    ids, page = Study("study").select("pets.csv", 3).pending, visit("study/to_label.html")
    page.keyboard.type('1?1 or 2, "hard"\n2?no idea')
    page.reload()
    press(page, "ArrowRight", "Escape")
    page.select_option("#filter", "unsure")
    assert page.locator("#entries .said strong").all_inner_texts() == ["cat, unsure", "skipped, unsure"]
    press(page, "Escape")
    receipt = Study("study").record(save(page))
    assert [(one.id, one.label, one.note) for one in receipt.progress.unsure] == [
        (ids[1], "cat", '1 or 2, "hard"'),
        (ids[2], "", "no idea"),
    ]
    assert Study("study").pending == ids[2:]


def test_a_double_click_a_double_tap_or_a_held_key_labels_one_row(visit, pets):
    Study("study").select("pets.csv", 9)
    page = visit("study/to_label.html")
    page.dblclick("#classes [value=cat]")
    assert page.inner_text("#count") == "1 of 9 labelled"
    for _ in range(3):
        page.keyboard.down("1")
    assert page.inner_text("#count") == "2 of 9 labelled"
    # Some phones send a double tap as two first clicks.
    page.locator("#skip").evaluate(
        "button => [1, 2].map(() => button.dispatchEvent(new MouseEvent('click', {detail: 1})))"
    )
    assert page.inner_text("#count") == "2 of 9 labelled, 1 skipped"


def test_a_class_of_two_digits_is_typed_as_itself(visit, save):
    Study("study").select(Pool(probs=np.eye(20)), 6)
    page = visit("study/to_label.html")
    page.keyboard.type("12" + "0" + "1\n" + "1x" + "b" + "1")
    page.reload()
    page.keyboard.type("9\n")
    Study("study").record(save(page))
    assert list(Study("study").labels.values()) == ["12", "0", "1", "11", "19"]


def test_numbers_are_typed_as_people_write_them_and_never_vanish(visit, save):
    Study("study").select(Pool(predictions=np.arange(7) + 0.5))
    page = visit("study/to_label.html")
    page.keyboard.type("3,142\n")
    assert page.inner_text("#fault") == "3,142 may mean 3142 or 3.142: type one of those"
    page.click("#skip")
    page.keyboard.type("\N{MINUS SIGN}2,5\n1e3\n1,234.5\n1.234,5\n3.142\n7")
    page.reload()
    Study("study").record(save(page))
    assert list(map(float, Study("study").labels.values())) == [-2.5, 1000, 1234.5, 1234.5, 3.142, 7]
    assert "lacks 1 answer begun but not entered" in page.inner_text("#unentered")
    page.click("#revisit")
    assert page.input_value("#entry") == "3,142"


def test_many_classes_are_searched_without_accents_and_focus_stays(visit, save):
    names = [f"kind {n}" for n in range(50)] + ["crème brûlée", "smørrebrød", "Zebra"]
    Study("study").select(Pool(predictions=names), 6)
    page = visit("study/to_label.html")
    page.keyboard.type("Kind 1\nbrulee\nsmor\nz\nkind\n")
    assert "Several classes fit" in page.inner_text("#fault")
    press(page, "ArrowDown", "ArrowDown", "Enter")
    save(page)
    page.keyboard.type("49\n")
    Study("study").record(save(page))
    assert list(Study("study").labels.values()) == ["kind 1", *names[-3:], "kind 1", "kind 49"]


def test_tab_reaches_a_button_which_keeps_the_focus(visit, pets):
    Study("study").select("pets.csv", 2)
    page = visit("study/to_label.html")
    press(page, "Tab", "Tab", "Enter", "Space", "ArrowLeft", "Escape")
    assert page.locator("#entries .said").all_inner_texts() == ["cat", "cat"]


@pytest.mark.parametrize("dialog", ["guide", "list"])
def test_a_note_begun_as_a_dialog_closes_keeps_its_keys(visit, save, pets, dialog):
    Study("study").select("pets.csv", 3, instructions="Name the pet.")
    page = visit("study/to_label.html")
    if dialog == "list":
        press(page, "Escape", "Escape")
    # A browser announces the closing later, so on a busy machine the next key comes first.
    page.locator(f"#{dialog}[open]").evaluate(
        """dialog => new Promise(announced => {
            dialog.addEventListener("close", () => announced());
            dialog.close();
            document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key: "?", bubbles: true}));
        })"""
    )
    page.keyboard.type("1 or 2")
    assert [one.note for one in Study("study").record(save(page)).progress.unsure] == ["1 or 2"]
    assert Study("study").labels == {}


@pytest.mark.parametrize(("prediction", "work"), [("cat", "main"), (0.5, "entry")], ids=["buttons", "typed"])
def test_the_focus_is_back_on_the_work_as_soon_as_a_dialog_closes(visit, prediction, work):
    frame = pd.DataFrame({"id": ["a"], "prediction": [prediction]})
    Study("study").select(frame, instructions="Look closely.")
    page = visit("study/to_label.html")
    page.on("dialog", lambda question: question.accept())

    def focus_after(selector):
        return page.locator(selector).evaluate("button => (button.click(), document.activeElement.id)")

    assert focus_after("#guide button") == work
    for opener, closer in (("#explain", "#guide button"), ("#review", "#list form button")):
        page.press(opener, "Enter")
        assert focus_after(closer) == work
    press(page, "ArrowRight", "Escape")  # from the last screen, which has no field
    assert focus_after("#entries button") == work
    press(page, "ArrowRight", "Escape")
    assert focus_after("#reset") == work


def test_each_study_names_its_page_and_file_and_refuses_the_others(visit, save, pets, alframe):
    alframe("select pets.csv --study study --budget 3")
    alframe("select pets.csv --study other --budget 3 --name Vets")
    pages = [visit(f"{folder}/to_label.html") for folder in ("study", "other")]
    assert [page.title().split()[0] for page in pages] == ["study", "Vets"]
    press(pages[1], "1")
    assert (saved := save(pages[1])).startswith("Vets-")
    assert "for another study, 'Vets" in alframe.refuses(f"record study {saved}")
    shutil.move("other", "renamed")
    assert "Recorded 1 new" in alframe(f"record renamed {saved}")


def test_a_copy_starts_empty_and_may_take_over_the_answers_or_start_over(visit, pets):
    Study("study").select("pets.csv", 3)
    page = visit("study/to_label.html")
    press(page, "1", "2")
    copy = page.context.new_page()
    copy.goto(Path(shutil.copytree("study", "copy"), "to_label.html").resolve().as_uri())
    assert copy.inner_text("#count") == "0 of 3 labelled"
    copy.click("#copies button >> nth=0")
    assert copy.inner_text("#count") == "2 of 3 labelled"
    copy.on("dialog", lambda question: question.accept())
    copy.click("#review")
    copy.click("#reset")
    for one in (page, copy):
        one.reload()
    assert [one.inner_text("#count") for one in (page, copy)] == ["2 of 3 labelled", "0 of 3 labelled"]


def test_storage_is_opened_only_after_a_reply_from_the_browser(visit, pets):
    """Otherwise a busy Chromium loses a few pages' answers in a hundred, which is too few to test for."""
    Study("study").select("pets.csv", 3)
    page = visit("study/to_label.html")
    page.add_init_script(
        """window.asked = [];
        for (const [owner, name] of [[Document.prototype, "cookie"], [window, "localStorage"]]) {
            const { get } = Object.getOwnPropertyDescriptor(owner, name);
            Object.defineProperty(owner, name, { get() { asked.push(name); return get.call(this); } });
        }"""
    )
    page.reload()
    assert page.evaluate("asked")[:2] == ["cookie", "localStorage"]


def test_answers_left_by_the_released_page_are_offered(visit, pets):
    ids, page = Study("study").select("pets.csv", 3).pending, visit("study/to_label.html")
    steps = json.dumps([[ids[0], "dog"], [ids[1], None]])
    page.evaluate("steps => localStorage.setItem(`alframe:${study.key}`, steps)", steps)
    page.reload()
    page.click("#copies button >> nth=0")
    assert page.inner_text("#count") == "1 of 3 labelled, 1 skipped"


def test_two_tabs_share_their_answers_and_each_keeps_its_row(visit, save, pets):
    ids = Study("study").select("pets.csv", 3).pending
    one, other = visit("study/to_label.html"), visit("study/to_label.html")
    press(one, "1", "2")
    other.wait_for_function("document.getElementById('count').textContent.startsWith('2')")
    assert other.inner_text("#id") == ids[0]
    press(other, "1", "3")
    Study("study").record(save(other))
    assert list(Study("study").labels.values()) == ["bird", "cat", "dog"]


def test_a_second_labeller_is_not_shown_recorded_rows(visit, pets):
    ids = Study("study").select("pets.csv", 3).pending
    Study("study").record({ids[0]: "cat"})
    page = visit("study/to_label.html")
    press(page, "ArrowLeft")
    assert (page.inner_text("#id"), page.inner_text("#count")) == (ids[1], "0 of 2 labelled")


def test_named_labellers_have_their_own_pages_and_the_owner_decides_on_a_third(visit, save, pets):
    study = Study("study")
    ids = study.select("pets.csv", 2, labellers=["a", "b"], overlap=1).pending
    for name, keys in {"a": "12", "b": "1?blurred\n3"}.items():
        page = visit(f"study/to_label-{name}.html")
        page.keyboard.type(keys)
        study.record(save(page))
    assert study.labels == {ids[0]: "bird"}
    page = visit("study/disagreements.html")
    assert page.inner_text("#votes") == "a: cat\nb: dog (unsure: blurred)"
    press(page, "3")
    study.record(save(page))
    assert study.labels == {ids[0]: "bird", ids[1]: "dog"}


def test_answers_to_rows_since_dealt_to_another_labeller_are_still_saved(visit, save, pets):
    Study("study").select("pets.csv", 4, labellers=["a"])
    press(visit("study/to_label-a.html"), "1", "2", "3")
    Study("study").select(labellers=["b"])
    assert Study("study").record(save(visit("study/to_label-a.html"))).labels == 3


@pytest.mark.parametrize("prediction", ["cat", 0.5], ids=["buttons", "typed"])
def test_long_text_scrolls_by_keyboard_and_each_paragraph_has_its_direction(visit, prediction):
    text = "Hello\n\N{ARABIC LETTER BEH}\N{ARABIC LETTER TEH}!\n" + "and so on\n" * 200
    Study("study").select(pd.DataFrame({"id": ["a"], "prediction": [prediction], "text": [text]}))
    page = visit("study/to_label.html")
    directions = page.eval_on_selector_all(
        ".text > *", "all => all.map(one => getComputedStyle(one).direction)"
    )
    assert directions[:3] == ["ltr", "rtl", "ltr"]
    tops = []
    for key in ("ArrowDown", "PageDown", "PageUp"):
        press(page, key)
        tops.append(page.eval_on_selector("main", "main => main.scrollTop"))
    assert 0 < tops[0] < tops[1] > tops[2]


def test_many_classes_leave_room_for_the_image_and_a_phone_cuts_nothing_off(visit):
    Image.new("L", (8, 8)).save("a.png")
    names = [f"a class with a long name {n}" for n in range(36)]
    Study("study").select(
        pd.DataFrame({"id": [name * 2 for name in names], "prediction": names, "image": "a.png"})
    )
    page = visit("study/to_label.html")
    press(page, "1")
    for width, height, least in ((1280, 720, 400), (375, 667, 200)):
        page.set_viewport_size({"width": width, "height": height})
        assert page.locator("#item img").bounding_box()["height"] >= least
        for selector in ("html", "#last"):
            assert page.eval_on_selector(
                selector, "box => box.scrollWidth <= box.clientWidth && box.scrollHeight <= box.clientHeight"
            )


def rated(step=None, **options):
    frame = pd.DataFrame({"id": list("abcd"), "response": "Long words.\n" * 30})
    return Study("study").select(frame, bounds=(1, 5), step=step, **options).pending


@pytest.mark.parametrize("gap", [30, 400], ids=["quickly", "slowly"])
@pytest.mark.parametrize(
    ("step", "typed"),
    [(None, "3,75"), (0.5, "3.75"), (0.5, "3.55"), (None, "10"), (None, "-3"), (None, "4/5")],
)
def test_a_number_that_is_not_on_the_scale_stores_no_part_of_itself(visit, step, typed, gap):
    ids, page = rated(step), visit("study/to_label.html", gap=gap)
    page.keyboard.type(typed)
    assert (page.inner_text("#id"), page.inner_text("#count")) == (ids[0], "0 of 4 labelled")
    assert page.inner_text("#fault").startswith(f"{typed.replace(',', '.')} is not one of the answers")
    press(page, "Backspace", "5")
    assert page.inner_text("#last") == f"Last: {ids[0]}, 5"


def test_keys_struck_together_label_one_row(visit, pets):
    ids, page = Study("study").select("pets.csv", 9).pending, visit("study/to_label.html", gap=30)
    press(page, "1", "2")
    assert (page.inner_text("#last"), page.inner_text("#id")) == (f"Last: {ids[0]}, bird", ids[1])
    assert "not taken" in page.inner_text("#fault")


@pytest.mark.parametrize(
    ("gap", "counts", "labelled"), [(700, (1, 2, 3), 1), (400, (1, 1, 1), 1), (700, (1, 1, 1), 3)]
)
def test_a_slow_triple_click_labels_one_row(visit, pets, gap, counts, labelled):
    Study("study").select("pets.csv", 9)
    page = visit("study/to_label.html", gap=gap)
    page.hover("#classes [value=cat]")
    for count in counts:
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
    assert page.inner_text("#count") == f"{labelled} of 9 labelled"


def test_the_search_ignores_marks_between_words_and_says_what_it_does_not_list(visit):
    Study("study").select(Pool(predictions=[f"kind {n}" for n in range(298)] + ["maple_tree", "sea-lion"]), 3)
    page = visit("study/to_label.html")
    assert page.inner_text("#fault").startswith("200 of 300 are listed")
    for typed, name in (("maple tree", "maple_tree"), ("lion sea", "sea-lion")):
        page.keyboard.type(f"{typed}\n")
        assert page.inner_text("#last").endswith(name)
    page.keyboard.type("oak")
    assert page.inner_text("#fault") == "No class fits “oak”"


def test_the_offer_of_a_moved_pages_answers_outlasts_a_key_and_a_reload(visit, pets):
    Study("study").select("pets.csv", 4)
    press(visit("study/to_label.html"), "1", "1", "1")
    moved = visit("study/to_label.html", "elsewhere")
    press(moved, "2")
    moved.reload()
    moved.click("#copies button >> nth=0")
    press(moved, "Escape")
    assert moved.locator("#entries .said").all_inner_texts() == ["cat", "bird", "bird"]


@pytest.mark.parametrize("change", [{"instructions": "Cubs too."}, {"descriptions": {"cat": "or lion"}}])
def test_a_returning_labeller_is_shown_changed_instructions_once(visit, pets, change):
    Study("study").select("pets.csv", 4, instructions="Name the pet.")
    press(visit("study/to_label.html"), "Escape", "1")
    assert not visit("study/to_label.html").is_visible("#guide")
    Study("study").select(**change)
    assert (
        visit("study/to_label.html").locator("#guide[open] h2").inner_text()
        == "The instructions have changed"
    )
    assert not visit("study/to_label.html").is_visible("#guide")


def test_a_text_runs_as_most_of_its_words_do(visit):
    arabic = "\N{ARABIC LETTER BEH}\N{ARABIC LETTER TEH}"
    text = f"@user @other {arabic} https://example.invalid/a/b\nRT {arabic} {arabic}\n{arabic} is a word"
    Study("study").select(pd.DataFrame({"id": ["a"], "prediction": "cat", "text": [text]}))
    found = visit("study/to_label.html").eval_on_selector_all(".text > *", "all => all.map(one => one.dir)")
    assert found == ["rtl", "rtl", "ltr"]


def in_view(page, selector):
    """Whether each such element can be seen whole, without scrolling."""
    return page.eval_on_selector_all(
        selector,
        """all => all.length > 0 && all.every(one => {
            const { left, right, top, bottom, height } = one.getBoundingClientRect();
            const hits = [top + 3, bottom - 3].map(y => document.elementFromPoint((left + right) / 2, y));
            return height > 0 && hits.every(hit => one.contains(hit));
        })""",
    )


@pytest.mark.parametrize("size", [(375, 667), (667, 320), (844, 390), (1280, 720)], ids=str)
def test_the_buttons_the_ends_of_the_scale_and_the_labellers_answers_are_in_view(visit, size):
    ids = rated(descriptions={1: "useless", 5: "faultless"}, labellers=["a", "b"], overlap=1)
    for labeller, label in (("a", 1), ("b", 5)):
        Study("study").record({ids[0]: label}, labeller=labeller)
    page = visit("study/disagreements.html")
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    for selector in ("#classes button", "#classes small", "#votes", "footer button", "#save"):
        assert in_view(page, selector), selector
    assert page.locator("main").bounding_box()["height"] > size[1] / 3


def test_a_long_scale_on_a_phone_cuts_no_word_of_its_ends_in_two(visit):
    rated(0.5, descriptions={1: "incomprehensible", 5: "faultless"})
    page = visit("study/to_label.html")
    page.set_viewport_size({"width": 375, "height": 667})
    assert in_view(page, "#classes button")
    assert all(one.bounding_box()["height"] < 20 for one in page.locator("#classes small").all())


def test_a_correction_left_unsaved_on_a_page_of_version_0_2_is_kept(visit, save, pets):
    name, _ = Study("study").select("pets.csv", 2).pending
    Study("study").record({name: "cat"})
    page = visit("study/to_label.html")
    page.evaluate("([id, entry]) => keep(id, entry)", [name, {"label": "dog", "replaced": ["cat"]}])
    page.reload()
    Study("study").record(save(page), correct=True)
    assert Study("study").labels == {name: "dog"}
