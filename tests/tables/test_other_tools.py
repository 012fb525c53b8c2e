"""Predictions as other tools write them."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from alframe import InputError, Pool
from alframe.experiments.problems.predictions import PredictionsFile
from alframe.tables import Columns, read_labelled_pool, read_predictions
from alframe.tables.align import aligned
from alframe.tables.formats import read_table
from alframe.tables.limits import Limits
from alframe.tables.table import Layout

PROBS = [[0.75, 0.25], [0.125, 0.875]]


def read(text, name="p.csv", regression=None, **flags):
    Path(name).write_bytes(text.encode())
    return read_predictions(name, regression, Columns(**flags))


def said(found):
    """Each id's predicted class."""
    classes = [found.classes[place] for place in found.pool.predictions]
    return dict(zip(found.ids.to_pylist(), classes, strict=True))


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("index\tprediction\n5\tyes\n3\tno\n", {}, {"5": "yes", "3": "no"}),
        ("prediction\nyes\nno\n", {}, {"0": "yes", "1": "no"}),
        ("| id | prediction |\n|---|:-:|\n| a | yes |\n| b | no |\n", {}, {"a": "yes", "b": "no"}),
        ("prediction,logits\nyes,[0 1]\nno,[1 0]\n", {}, {"0": "yes", "1": "no"}),
        ("id,prediction\nid,yes\nb,prediction\n", {}, {"id": "yes", "b": "prediction"}),
        ("prediction\n1\n0\n", {"classes": {1: "dog", 0: "cat"}}, {"0": "dog", "1": "cat"}),
        ("prediction\n1\n0\n", {"classes": {"dog": 1, "cat": 0}}, {"0": "dog", "1": "cat"}),
        ('logits\n"[-2, 3e-1]"\n[ 1. -1.]\n', {}, {"0": "1", "1": "0"}),
        ('p\n"[0.2, 0.8]"\n"[1, 0]"\n', {"prob_columns": "p", "classes": "x,y"}, {"0": "y", "1": "x"}),
        ("Predictions\n\nprob_no;prob_yes\n0,25;0,75\n1;0\n", {}, {"0": "yes", "1": "no"}),
        ('"","prediction"\n"1","yes"\n"2","NA"\n', {}, {"1": "yes", "2": "NA"}),
        ('"","id","prediction"\n"1",7,"yes"\n"2",8,"no"\n', {}, {"7": "yes", "8": "no"}),
        (",prediction\n0,yes\n0,no\n", {}, {"0": "yes", "1": "no"}),
        ("id,cat,dog,owl,size\na,.2,.7,.1,3\nb,.5,0,.5,4\n", {}, {"a": "dog", "b": "cat"}),
        ("```csv\nprediction\ncat\n```\n", {}, {"0": "cat"}),
        ("id,Prob cat,Prob dog\na,.2,.8\n", {}, {"a": "dog"}),
        ('"",".pred_cat",".pred_dog"\n"1",0.2,0.8\n', {}, {"1": "dog"}),
        ("Run 3\nid;cat;dog\na;0,2;0,8\nb;0,9;0,1\n", {}, {"a": "dog", "b": "cat"}),
        ("id,cat,dog,x\na,.2,.8,.5\n", {"prob_columns": "dog,cat"}, {"a": "dog"}),
        ("id,p,q\na,.2,.8\n", {"prob_columns": "p,q", "classes": "cat,dog"}, {"a": "dog"}),
        ("id,cat,dog\na,.2,.8\n", {"prob_columns": "cat,dog", "classes": "dog,cat"}, {"a": "dog"}),
        ("id,prob_1,prob_0\na,.2,.8\n", {"classes": "ok,fraud"}, {"a": "ok"}),
        ("id,prediction\na,LABEL_2\nb,LABEL_0\n", {"classes": "x,y,z"}, {"a": "z", "b": "x"}),
        ("id,Doc,guess\n1,a,cat\n", {"id_column": "doc", "prediction_column": "guess"}, {"a": "cat"}),
        ("label,score\nPOS,.9\n", {"prediction_column": "label", "confidence_column": "score"}, {"0": "POS"}),
        ('id,"the\ntext",prediction\na,x,cat\n', {}, {"a": "cat"}),
        ('"the\r\ntext";id;prediction\r\nx;a;cat\r\n', {}, {"a": "cat"}),
    ],
)
def test_each_row_keeps_its_name_and_its_class(text, flags, expected):
    assert said(read(text, **flags)) == expected


@pytest.mark.parametrize(
    ("text", "flags", "classes"),
    [
        ("prob_1\n.25\n.875\n", {}, ("0", "1")),
        ("prob_0\n.75\n.125\n", {}, ("0", "1")),
        ("prob_1,prob_0\n.25,.75\n.875,.125\n", {}, ("0", "1")),
        ("prob_True,prob_False\n.25,.75\n.875,.125\n", {}, ("False", "True")),
        ("LABEL_1,LABEL_0\n.25,.75\n.875,.125\n", {}, ("LABEL_0", "LABEL_1")),
        (f"logit_1\n{-np.log(3)}\n{np.log(7)}\n", {}, ("0", "1")),
        ("prob_spam\n.25\n.875\n", {}, ("not spam", "spam")),
        ("prob_fraud,prediction\n.25,ok\n.875,fraud\n", {}, ("ok", "fraud")),
        ("prediction\n.25\n.875\n", {"prob_columns": "prediction"}, ("0", "1")),
        ("score\n.25\n.875\n", {"prob_columns": "score", "classes": "ok,fraud"}, ("ok", "fraud")),
        ("prob_OK\n.75\n.125\n", {"classes": "ok,fraud"}, ("ok", "fraud")),
    ],
)
def test_the_second_of_two_classes_gets_its_own_probability(text, flags, classes):
    found = read(text, **flags)
    assert found.classes == classes
    np.testing.assert_allclose(found.pool.probs, PROBS)


@pytest.mark.parametrize(
    "text",
    [
        "filename,index_0,index_1,prob_0,prob_1\na.jpg,7,2,.75,.24\nb.jpg,10,7,.5,.49\n",
        "FILENAME,INDEX_0,INDEX_1,PROB_0\na.jpg,7.0,2.0,.75\nb.jpg,10.0,7.0,.5\n",
        "filename,index,prob\na.jpg,[7 2],[0.75 0.24]\nb.jpg,[10  7],[5.0e-01 4.9e-01]\n",
        "filename,index,label,prob\na.jpg,7,cock,.75\nb.jpg,10,brambling,.5\n",
        "filename,label,prob\na.jpg,\"['7' 'x, y']\",[.75 .2]\nb.jpg,\"['10'\n '7']\",[.5 .1]\n",
    ],
)
def test_a_top_k_gives_its_first_class_and_not_the_class_0(text):
    found = read(text)
    assert said(found) == {"a.jpg": "7", "b.jpg": "10"}
    assert (found.pool.confidence.tolist(), found.pool.probs, found.columns) == ([0.75, 0.5], None, {})


@pytest.mark.parametrize(
    "flags",
    [
        {"prob_columns": "out.scores.cat,out.scores.dog"},
        {"prob_columns": "out.scores"},
        {"prob_columns": "out.vector", "classes": "cat,dog"},
        {"prob_columns": "out.vector.0,out.vector.1", "classes": "cat,dog"},
    ],
)
@pytest.mark.parametrize("name", ["p.jsonl", "p.parquet"])
def test_a_dotted_name_reaches_into_records(flags, name):
    records = [
        {"doc": {"key": key, "text": "x"}, "out": {"scores": {"cat": p[0], "dog": p[1]}, "vector": p}}
        for key, p in zip("ab", PROBS, strict=True)
    ]
    Path("p.jsonl").write_text("\n".join(map(json.dumps, records)))
    pyarrow.parquet.write_table(pa.Table.from_pylist(records), "p.parquet")
    found = read_predictions(name, columns=Columns(id_column="doc.key", **flags))
    assert (said(found), found.pool.probs.tolist()) == ({"a": "cat", "b": "dog"}, PROBS)
    assert found.columns["doc.text"].to_pylist() == ["x", "x"]


def test_a_workbook_is_read_from_the_sheet_that_holds_the_table():
    book = openpyxl.Workbook()
    book.active.append(["Notes on the run"])
    sheet = book.create_sheet("run")
    for row in (
        ["Model 3"],
        [],
        [None, "ID", "prob_a", "prob_b"],
        [None, "007", *PROBS[0]],
        [],
        [None, 8, *PROBS[1]],
    ):
        sheet.append(row)
    book.save("p.xlsx")
    found = read_predictions("p.xlsx")
    assert (said(found), found.pool.probs.tolist()) == ({"007": "a", "8": "b"}, PROBS)
    sheet["C6"] = "#DIV/0!"
    book.save("p.xlsx")
    with pytest.raises(InputError, match="line 6: prob_a '#DIV/0!' is not a number"):
        read_predictions("p.xlsx")
    book.copy_worksheet(sheet)
    book.save("p.xlsx")
    with pytest.raises(InputError, match="each of the sheets 'run', 'run Copy'"):
        read_predictions("p.xlsx")


@pytest.mark.parametrize("texts", [['"Hello', "a", 'world"', "b"], ['"Hi," he said', '5" disk', '"', "b"]])
def test_quotes_in_a_tsv_are_text_where_each_line_is_a_row(texts):
    rows = "".join(f"{row}\t{text}\tcat\n" for row, text in enumerate(texts))
    assert read("id\ttext\tprediction\n" + rows, "p.tsv").columns["text"].to_pylist() == texts


@pytest.mark.parametrize(
    ("text", "name", "flags"),
    [
        ("doc,text,guess\na,x y,cat\nb,x z,dog\n", "p.csv", "--id-column doc --prediction-column guess"),
        ("id,target\na,.25\nb,.5\n", "p.csv", "--prob-columns target"),
        ("id,a cat,dog\na,1,0\nb,0.5,0.1\n", "p.csv", "--prob-columns 'a cat,dog'"),
        ("filename,label,prob\na,1,.9\nb,0,.6\n", "p.csv", "--id-column filename"),
        ('{"id": 1, "out": {"label": "cat", "score": 0.9}}', "p.jsonl", "--prediction-column out.label"),
    ],
)
def test_columns_that_are_not_known_are_refused_with_the_flags_to_type(text, name, flags):
    with pytest.raises(InputError) as refusal:
        read(text, name)
    assert " ".join(shlex.split(flags)) in " ".join(shlex.split(re.search("`(.*)`", str(refusal.value))[1]))


AGES = "id,prediction\n" + "".join(f"{row},{18 + row % 60}\n" for row in range(600))


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (AGES, {}, "60 whole numbers, .* --metric mae"),
        ("prediction\n.25\n.5\n", {"regression": False}, "say --prob-columns prediction"),
        ("0.1,0.9\n0.8,0.2\n0.3,0.7\n", {}, "begins with numbers: put a row of the columns' names"),
        ("prob_a,prob_b,prob_c\n.3,.3,.3\n", {}, "one decimal is too few"),
        ('prediction\n"[0.2, 0.8]"\n"[0.9, 0.1]"\n', {}, "holds lists; say --multilabel"),
        ("prediction\n['a']\n[]\n", {}, "holds lists; say --multilabel"),
        ('"id"\t"prediction"\n"1"\t7\t"a"\n', {}, "if the first is the row's name, give it a heading"),
        ("prediction\ncat\ncat.\n", {}, "line 3: prediction 'cat.' is also spelt 'cat'"),
        ("id,cat,dog\na,.2,.8\nb,n/a,.5\nc,1,0\n", {}, "line 3: cat 'n/a' is not a number"),
        ("id,cat,dog\na,.2,.8\nb,.1,.5\nc,1,0\n", {}, "line 3: the probabilities .* add up to 0.6"),
        ("id,prediction\na,x\n\ufeffid,prediction\nb,y\n", {}, "line 3: the header stands here again"),
        ('probs\n"[0.2, 0.8]"\n[1.0]\n', {}, "line 3: probs has 1 entries, and the first has 2"),
        ("prediction\ncat\n\ndog\n", {}, "line 3: prediction is empty"),
        ('"","prediction"\n"1","yes"\n"2",NA\n', {}, "line 3: prediction is empty"),
        ("id,guess\na,cat\n", {"prediction_column": "gues"}, "no column 'gues' for --prediction-column"),
        ("id,prediction\na,3\n", {"classes": "x,y"}, "the class '3', which is none of 'x', 'y'"),
        ("score,prediction\n.9,ham\n.8,spam\n", {"prob_columns": "score"}, "--confidence-column"),
        ("filename,prob_0,prob_1,prob_2\na,.9,.1,0\nb,.5,.3,.2\nc,1,0,0\n", {}, "--include-index"),
        ('id,"two\nlines",prediction\na,x,cat\nb,y,\n', {}, "line 4: prediction is empty"),
        ('id,text,prediction\na,"x\ny",cat,\nb\nc,z,cat,dog\n', {}, "line 5: 4 cells under 3 columns"),
    ],
)
def test_what_could_be_misread_is_refused(text, options, words):
    with pytest.raises(InputError, match=words):
        read(text, **options)


def test_a_dataframe_may_number_its_columns_and_mix_what_they_hold():
    frame = pd.DataFrame([["a", 1, "word"], ["b", "0", 7]]).assign(band=pd.cut([1, 2], 2))
    found = read_predictions(frame, None, Columns(id_column=0, prediction_column=1))
    assert (said(found), found.columns["2"].to_pylist()) == ({"a": "1", "b": "0"}, ["word", "7"])


def test_a_missing_prediction_is_no_class_in_silence():
    pyarrow.parquet.write_table(pa.table({"prediction": [1.0, np.nan, 0.0]}), "p.parquet")
    with pytest.raises(InputError, match="row 1: prediction is empty"):
        read_predictions("p.parquet", regression=False)
    assert "'NA' is taken as a class" in " ".join(read("prediction\n1\nNA\n0\n").remarks)


def test_columns_that_would_be_lost_or_run_together_are_named():
    pyarrow.parquet.write_table(pa.table([["a"], ["b"]], names=["prediction"] * 2), "twice.parquet")
    np.savez("tokens.npz", logits=np.zeros((3, 4, 2)))
    np.savez("own.npz", scores=PROBS, truth=[0, 1])
    words = {
        "twice.parquet": "appears twice",
        "tokens.npz": "rows by classes",
        "own.npz": "'scores', 'truth'",
    }
    for name, cause in words.items():
        with pytest.raises(InputError, match=cause):
            read_predictions(name)


def test_a_record_is_no_class_and_json_lines_may_be_called_json():
    Path("p.json").write_text('{"prediction": {"label": "a", "score": 0.9}}\n' * 2)
    with pytest.raises(InputError, match=r"holds records.*'prediction\.label'"):
        read_predictions("p.json")
    assert read_predictions("p.json", None, Columns(prediction_column="prediction.label")).classes == ("a",)


@pytest.mark.parametrize("pair", [("yes", "no"), ("POSITIVE", "NEGATIVE"), ("entailment", "not_entailment")])
def test_the_class_that_says_no_is_not_the_positive_one(pair):
    found = read_predictions(pd.DataFrame([[0.75, 0.25]], columns=pair))
    assert (found.classes, found.pool.probs.tolist()) == (pair[::-1], [[0.25, 0.75]])


def test_many_rounded_columns_are_still_one_a_class():
    probs = np.random.default_rng(0).dirichlet(np.ones(100), 30).round(2)
    assert read_predictions(pd.DataFrame(probs).add_prefix("c")).pool.predictions.tolist() == [
        *probs.argmax(1)
    ]


def test_a_shuffled_index_is_not_matched_to_a_file_without_one():
    frame = pd.DataFrame({"prediction": [*"abc"]}, index=[2, 0, 1])
    models = {"old": read_predictions(frame), "new": read_predictions(frame.reset_index(drop=True))}
    with pytest.raises(InputError, match="old names its rows and new has no ids"):
        aligned(models)


def test_an_experiment_matches_its_helper_by_id_and_by_class_name():
    Path("p.csv").write_text("id,prob_a,prob_b,label\nx,.5,.5,a\ny,.5,.5,b\n")
    Path("h.csv").write_text("id,prob_b,prob_a\ny,1,0\nx,.25,.75\n")
    pool = PredictionsFile("p.csv", "h.csv", None, "cpu").instance(Pool, None).task.pool
    assert pool.helper_probs.tolist() == [[0.75, 0.25], [0, 1]]


@pytest.mark.parametrize(
    ("text", "options", "truth"),
    [
        ('prob_1,prob_0,label\n.9,.8,"[1, 0]"\n.9,.1,"[1, 0]"\n', {"multilabel": True}, 4 / 5),
        ("prob_a,prob_b,label\n.9,.8,a|b\n.9,.1,\n", {"multilabel": True}, 4 / 5),
        ("words,errors\n10,1\n30,9\n", {"metric": "ratio", "counts": ["errors", "words"]}, 1 / 4),
    ],
)
def test_an_experiment_reads_sets_and_counts(text, options, truth):
    Path("p.csv").write_text(text)
    problem = PredictionsFile("p.csv", **{"helper": None, "metric": None, "device": "cpu"} | options)
    assert problem.instance(Pool, None).truth == pytest.approx(truth)


def test_true_labels_meet_the_classes_that_they_mean():
    read("prediction,label\nLABEL_0,0\nLABEL_2,1\nLABEL_0,0\n")
    pool, labels = read_labelled_pool("p.csv")
    assert (np.array(pool.classes)[pool.predictions] != labels).tolist() == [False, True, False]
    np.savez("p.npz", predictions=[1, 0], labels=[1, 1], classes=["cat", "dog"])
    pool, labels = read_labelled_pool("p.npz")
    assert (pool.classes, pool.predictions.tolist(), labels.tolist()) == (("cat", "dog"), [1, 0], [1, 1])
    for rows, words in (
        ("0,0\n1,-1\n", "line 3: label '-1' marks a missing"),
        ("cat,0\ndog,1\n", "not one of"),
    ):
        read("prediction,label\n" + rows)
        with pytest.raises(InputError, match=words):
            read_labelled_pool("p.csv")


def test_rivals_are_matched_by_id_and_by_class_name():
    old = read("id,prob_0,prob_1\na,.75,.25\nb,.125,.875\n")
    new = aligned({"old": old, "new": read("id,LABEL_1,LABEL_0\nb,.875,.125\na,.25,.75\n")})["new"]
    assert (new.classes, new.pool.probs.tolist()) == (("0", "1"), PROBS)
    with pytest.raises(InputError, match="old has the classes '0', '1' where new has 'cat'"):
        aligned({"old": old, "new": read("id,prediction\na,cat\nb,cat\n")})


@pytest.mark.parametrize("name", ["p.parquet", "p.npz", "p.jsonl", "p.csv"])
def test_a_file_past_a_limit_is_refused_before_its_rows_are_read(name):
    """Each has a fault that only reading would find."""
    probs = np.full((300, 100), 0.01)
    pd.DataFrame({"probs": [*probs[1:], [1.0]]}).to_parquet("p.parquet")
    np.savez("p.npz", probs=probs.astype(object))
    Path("p.jsonl").write_text(json.dumps({"probs": probs[0].tolist()}) + "\n{" * 299)
    Path("p.csv").write_bytes(",".join(f"prob_{place}" for place in range(100)).encode() + b'\r"' * 300)
    layout = Layout(("prob_.+",), "", limits=Limits(cells=1000))
    with pytest.raises(InputError, match="has 30,000 cells, and the limit is 1,000"):
        read_table(name, layout)
