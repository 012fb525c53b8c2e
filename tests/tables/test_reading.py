"""Predictions in each format, and as people save them."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alframe import InputError
from alframe.tables import read_labelled_pool, read_predictions

IDS, CLASSES = ["007", "1e5", "NA"], ("NA", "None")
PROBS = np.array([[0.25, 0.75], [0.5, 0.5], [0.875, 0.125]])
PLAIN = "id,prob_NA,prob_None\n007,0.25,0.75\n1e5,0.5,0.5\nNA,0.875,0.125\n"
FRAME = pd.DataFrame({"id": IDS, "prob_NA": PROBS[:, 0], "prob_None": PROBS[:, 1]})


def read(text, name="p.csv", **options):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_predictions(name, **options)


def assert_plain(found):
    assert (found.ids.to_pylist(), found.classes) == (IDS, CLASSES)
    np.testing.assert_allclose(found.pool.probs, PROBS)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("p.csv", FRAME.to_csv),
        ("p.tsv", lambda name: FRAME.to_csv(name, sep="\t", index=False)),
        ("p.parquet", FRAME.to_parquet),
        ("p.parquet", FRAME.set_index("id").to_parquet),
        ("p.jsonl", lambda name: FRAME.to_json(name, orient="records", lines=True)),
        ("p.json", lambda name: FRAME.to_json(name, orient="records")),
        ("p.npz", lambda name: np.savez(name, ids=IDS, probs=PROBS, classes=CLASSES)),
        ("p.npz", lambda name: np.savez(name, ids=IDS, logits=np.log(PROBS), classes=CLASSES)),
        ("p.npz", lambda name: np.savez(name, ids=IDS, probs=PROBS[:, 1], classes=CLASSES)),
    ],
)
def test_every_format_gives_the_same_pool(name, write):
    write(name)
    assert_plain(read_predictions(name))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(",", ";").replace(".", ","),
        "sep=;\n" + PLAIN.replace(",", ";"),
        "Model 3, May\n,,\n\n" + PLAIN,
        PLAIN.replace("\n", "\n\n") + ",,\n",
        PLAIN.replace("id,prob_NA", " ID , PROB_NA ").replace(",0.5", " ,  0.5"),
        PLAIN.replace("\n", ",,\n"),
        PLAIN.replace("0.25,0.75", "25%,75 %"),
        '"id", "prob_NA", "prob_None"\n"007", "0,25", "0,75"\n"1e5", "0,5", "0,5"\n"NA", "0,875", "0,125"',
    ],
)
def test_files_as_people_save_them_give_the_same_pool(text):
    assert_plain(read(text))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "needs the columns id"),
        ("name,score\na,1\n", "but has 'name', 'score'"),
        ("id,prediction\n", "has no rows"),
        (PLAIN.encode("utf-16"), "not UTF-8"),
        ((PLAIN + "café,0,1\n").encode("latin-1"), "not UTF-8"),
        ("Title\n\n" + PLAIN + "\nx,0.5,\n", "line 8: prob_None is empty"),
        (PLAIN + "x,nan,1\n", "line 5: prob_NA is nan, which is not a probability"),
        (PLAIN + "x,high,1\n", "line 5: prob_NA 'high' is not a number"),
        (PLAIN + "x,3,-2\n", "line 5: .*logit_<class>"),
        (PLAIN + "x,0.2,0.2\n", "line 5: .* add up to 0.4, not 1: perhaps a class has no column"),
        (PLAIN + "007,0,1\n", "line 5: the id '007' is also on line 2"),
        (PLAIN + ",0,1\n", "line 5: id is empty"),
        (PLAIN + "x,0,5,0,5\n", "line 5: 5 cells under 3 columns"),
        ('id,text,prediction\na,"two\nlines",cat\nb,x,\n', "line 4: prediction is empty"),
        ('id,prediction,text\na,cat,"open\nb,dog,"again\nc,cat,x\n', "line 2: a quote is unclosed"),
        ('id,prediction,text\na,cat,x\nb,dog,"open\n', "line 3: a quote is unclosed"),
        ("id,prob_a,prob_a\nx,0,1\n", "'prob_a' appears twice"),
        ("id,prob_2\nx,0.5\n", "name them with --classes"),
        ("id,prob_a,prob_b,prediction\nx,0,1,c\n", "line 2: prediction 'c' is not one of the classes"),
        ("id,prediction,confidence\nx,cat,97\n", "line 2: confidence is not a probability"),
        ('id,prediction\na,"1,234"\nb,"2,500"\n', "line 2: .*thousands or a decimal"),
        ("id;prediction\na;1.234\nb;7\n", "line 2: .*thousands or a decimal"),
        ("id,prediction\na,1.5\nTotal,1.5\n", "line 3: 'Total' looks like a summary"),
        ("id,prediction\na,cat\nb,CAT\n", "line 3: prediction 'CAT' is also spelt 'cat'"),
        ("id;prediction\na;1,5\nb;2.500\n", "line 3: .*one decimal mark"),
        ("id,prediction\n" + "".join(f"{n},{n}\n" for n in range(50)), "classes or quantities"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(text, words):
    with pytest.raises(InputError, match=words):
        read(text)


@pytest.mark.parametrize(
    "cells",
    [
        ["1,234.5", "12,000", "-0.25"],
        ["1.234,5", "12.000", "\N{MINUS SIGN}0,25"],
        ["1\N{NO-BREAK SPACE}234,5", "12 000", "-25%"],
        ["1'234.5", "1.2E+04", "-.25"],
    ],
)
def test_numbers_as_spreadsheets_format_them_are_read(cells):
    found = read("id\tprediction\n" + "".join(f"{row}\t{cell}\n" for row, cell in enumerate(cells)))
    assert found.pool.predictions.tolist() == [1234.5, 12000, -0.25]


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(st.text('a ,;"\n', max_size=5), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_any_text_that_pandas_writes_comes_back(tmp_path_factory, texts, delimiter):
    path = tmp_path_factory.getbasetemp() / "texts.csv"
    pd.DataFrame({"prediction": "cat", "text": texts}).to_csv(path, sep=delimiter, index_label="id")
    assert read_predictions(path).columns["text"].to_pylist() == [text.strip() for text in texts]


def test_json_numbers_stay_as_written():
    found = read(
        '{"id": 1e5, "probs": {"a": 0.25, "b": 0.75}}\n\n{"id": 1.0, "probs": {"b": 1, "a": 0}}\n', "p.jsonl"
    )
    assert (found.ids.to_pylist(), found.pool.probs.tolist()) == (["1e5", "1.0"], [[0.25, 0.75], [0, 1]])
    with pytest.raises(InputError, match="line 2: not JSON"):
        read(json.dumps({"id": 1, "prediction": "a"}) + "\n{oops\n", "p.jsonl")


def test_an_index_of_consecutive_ids_and_a_column_of_vectors_are_read():
    pd.DataFrame({"probs": list(PROBS)}, index=pd.RangeIndex(5, 8, name="id")).to_parquet("p.parquet")
    found = read_predictions("p.parquet")
    assert (found.ids.to_pylist(), found.pool.probs.tolist()) == (["5", "6", "7"], PROBS.tolist())


def test_a_prediction_is_a_class_or_a_quantity_by_what_stands_beside_it():
    assert read("id,prediction\na,10\nb,3.0\nc,3\n").classes == ("3", "10")
    assert read("id,prediction,confidence\na,0.5,1\n").classes == ("0.5",)
    assert read("id,prediction\na,10\nb,3.5\n").pool.predictions.tolist() == [10, 3.5]
    assert read("id,prediction,confidence\n" + "".join(f"{n},{n}.5,1\n" for n in range(30))).classes is None
    assert read("id,prediction\nx,caf\u00e9\ny,cafe\u0301\n").classes == ("caf\u00e9",)
    assert read("id,prediction\nx,a\ny,A\n").classes == ("A", "a")
    assert read("id,prediction,uncertainty\na,10,1\n").classes is None
    assert read("id,prediction\na,10\nb,3\n", regression=True).classes is None


def test_true_labels_are_kept_apart_and_may_name_new_classes():
    found = read("id,prediction,label,text\na,cat,fox,x\nb,dog,dog,y\n")
    assert (found.classes, list(found.columns)) == (("cat", "dog"), ["text"])
    pool, labels = read_labelled_pool("p.csv")
    assert (pool.classes, labels.tolist()) == (("cat", "dog", "fox"), ["fox", "dog"])


def test_every_real_pool_is_read_with_its_own_labels(shared_data):
    for path in (*shared_data.glob("pools/classification/*"), *shared_data.glob("pools/other/*bandgap*")):
        pool, labels = read_labelled_pool(path)
        with np.load(path) as arrays:
            np.testing.assert_array_equal(labels.astype(float), arrays["labels"])
            assert pool.classifies == ("bandgap" not in path.name)


def test_a_pickle_is_never_loaded():
    np.savez("p.npz", ids=np.array(IDS, dtype=object), probs=PROBS)
    with pytest.raises(InputError, match="pickled"):
        read_predictions("p.npz")


def test_files_past_the_limits_are_refused_before_they_are_parsed():
    with Path("huge.csv").open("wb") as file:
        file.truncate(2 * 10**9 + 1)
    with pytest.raises(InputError, match="2,000,000,001 bytes, and the limit is 2,000,000,000"):
        read_predictions("huge.csv")
    with pytest.raises(InputError, match="10,000,001 rows, and the limit is 10,000,000"):
        read("id,prediction\n" + "x\n" * (10**7 + 1))
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**14,)})
    with zipfile.ZipFile("p.npz", "w") as archive:
        archive.writestr("predictions.npy", header.getvalue())
    with pytest.raises(InputError, match="100,000,000,000,000 rows"):
        read_predictions("p.npz")


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.sampled_from(["csv", "jsonl", "parquet", "npz"]), st.data())
def test_a_damaged_file_is_read_or_refused_in_one_line(tmp_path_factory, suffix, data):
    file = io.BytesIO()
    {
        "csv": FRAME.to_csv,
        "jsonl": lambda file: FRAME.to_json(file, orient="records", lines=True),
        "parquet": FRAME.to_parquet,
        "npz": lambda file: np.savez_compressed(file, ids=IDS, probs=PROBS),
    }[suffix](file)
    content = file.getvalue()
    start = data.draw(st.integers(0, len(content)))
    patch = data.draw(st.binary(max_size=3) | st.sampled_from([b'"', b",", b"\n", b"[", b"\\ud800"]))
    try:
        found = read(
            content[:start] + patch + content[start + 1 :], tmp_path_factory.getbasetemp() / f"p.{suffix}"
        )
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert len(found.pool) == len(found.ids) > 0


def test_a_key_that_is_not_valid_text_is_refused(tmp_path):
    with pytest.raises(InputError):
        read(b'{"id": 1, "prediction": "a", "\\ud800": 2}', tmp_path / "p.jsonl")
