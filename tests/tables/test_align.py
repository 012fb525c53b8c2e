"""Rivals, a next model and earlier labels in files, set against a study's rows."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from alframe import InputError, Pool, Study, compare
from alframe.tables import read_predictions
from alframe.tables.align import aligned

SIZE = 12
FRAME = pd.DataFrame({"prediction": [*"aabbc", *"abcabca"], "text": [f"row {row}" for row in range(SIZE)]})
FRAME["image"] = [f"old/{row}.png" for row in range(SIZE)]
ORDER = [*range(6), *range(11, 5, -1)]


def rivals(old, new):
    found = aligned({"old": read_predictions(old), "new": read_predictions(new.reset_index(drop=True))})[
        "new"
    ]
    return [found.classes[code] for code in found.pool.predictions]


@pytest.mark.parametrize("column", ["text", "image"])
def test_rivals_without_ids_are_matched_by_a_column_that_they_share(column):
    moved = FRAME.assign(image=FRAME.image.str.replace("old", "new")).take(ORDER)
    assert rivals(FRAME, moved[["prediction", column]]) == FRAME.prediction.tolist()


def test_ids_that_only_count_do_not_overrule_the_texts():
    with pytest.raises(
        InputError, match="different orders: one's text is 'row 11' where the other's is 'row 6'"
    ):
        rivals(FRAME.assign(id=range(SIZE)), FRAME.take(ORDER).assign(id=range(SIZE)))


def test_rivals_may_each_have_their_own_answers_but_not_their_own_rows():
    answers = [f"answer {row}" for row in range(SIZE)]
    assert rivals(FRAME.assign(said=FRAME.text), FRAME.assign(said=answers)) == FRAME.prediction.tolist()
    with pytest.raises(InputError, match="differ in most rows' text"):
        rivals(FRAME, FRAME[["prediction"]].assign(text=answers))


@pytest.mark.parametrize("twin", ["cs", "x"])
def test_one_class_under_two_names_is_refused(twin):
    renamed = FRAME.replace({"prediction": {"c": twin}})
    with pytest.raises(InputError, match=f"predict 'c' and '{twin}' for the same rows"):
        rivals(FRAME, renamed)
    with pytest.raises(InputError, match=f"predict 'c' and '{twin}' for the same rows"):
        compare([Pool(predictions=frame.prediction) for frame in (FRAME, renamed)], pytest.fail, 5)
    with pytest.raises(InputError, match=f"'c' where new has '{twin}'"):
        rivals(*(pd.get_dummies(frame.prediction, "prob", dtype=float) for frame in (FRAME, renamed)))


def test_rivals_may_each_predict_a_rare_class_of_their_own():
    old, new = FRAME.copy(), FRAME.copy()
    old.loc[0, "prediction"], new.loc[0, "prediction"] = "owl", "kite"
    assert rivals(old, new) == new.prediction.tolist()


@pytest.fixture
def study():
    Path("old").mkdir()
    for path in FRAME.image:
        Image.new("RGB", (2, 2)).save(path)
    return Study("s")


def test_a_next_model_without_ids_is_matched_by_its_images(study):
    study.select(FRAME, SIZE)
    study.record({row: FRAME.prediction[int(row)] for row in study.pending})
    moved = FRAME[["prediction", "image"]].take(ORDER).reset_index(drop=True)
    assert study.estimate(predictions=moved).result.value == 0
    Study("next").select(moved, from_study=study)
    assert Study("next").estimate().result.value == 0
    with pytest.raises(InputError, match="image"):
        study.estimate(predictions=moved.assign(id=range(SIZE), image=[f"{row}b.png" for row in range(SIZE)]))


@pytest.mark.parametrize("name", ["export.csv", "export.json"])
def test_label_studios_own_task_numbers_are_not_taken_for_ids(study, name):
    done = FRAME.take(np.arange(SIZE)[:2:-1])
    images = done.image.str.replace("old/", "/data/upload/3/9c1e07ab-")
    export = pd.DataFrame(
        {"annotation_id": 1, "choice": done.prediction, "id": range(1, 10), "image": images}
    )
    export.to_csv("export.csv", index=False)
    tasks = [
        {
            "id": row.id,
            "data": {"image": row.image},
            "annotations": [{"result": [{"value": {"choices": [row.choice]}}]}],
        }
        for row in export.itertuples()
    ]
    Path("export.json").write_text(json.dumps(tasks))
    expected = {str(row): label for row, label in done.prediction.items()}
    study.select(FRAME, 0, known=name, known_at_random=True)
    assert study.labels == expected
    Study("asked").select(FRAME, SIZE)
    Study("asked").record(name)
    assert Study("asked").labels == expected
    export.drop(columns="image").to_csv("export.csv", index=False)
    with pytest.raises(InputError, match="its own number for a task"):
        Study("asked").record("export.csv")


def test_known_labels_whose_images_belong_to_other_ids_are_refused(study):
    known = pd.DataFrame({"id": range(SIZE), "label": "a", "image": FRAME.image.to_numpy()[ORDER]})
    with pytest.raises(InputError, match="different orders"):
        study.select(FRAME, 0, known=known, known_at_random=True)


def test_pools_in_a_study_keep_their_index_and_a_match_by_place_is_said(study):
    study.select(Pool(predictions=FRAME.prediction), SIZE)
    study.record({row: FRAME.prediction[int(row)] for row in study.pending})
    with pytest.raises(InputError, match="different orders"):
        study.estimate(predictions=Pool(predictions=FRAME.prediction[::-1]))
    assert "matched by their place" in str(study.estimate(predictions=FRAME[["prediction"]]))


def test_a_series_of_known_labels_follows_the_pools_index(study):
    mixed = FRAME.prediction.take(ORDER)
    study.select(Pool(predictions=mixed), 0, known=FRAME.prediction, known_at_random=True)
    assert study.labels == {str(row): label for row, label in enumerate(mixed)}
