import json
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from alframe import InputError, Study
from alframe.tables import Columns, delimited, read_labelled_pool, read_predictions, records
from alframe.tables.lists import entries

FRAME = pd.DataFrame({"id": [*"wxyz"], "prediction": [*"abab"], "site": ["007", "a b", "007", None]})


def test_a_partitioned_parquet_folder_is_one_table():
    FRAME.to_parquet("parts", partition_cols=["site"])
    Path("parts/_SUCCESS").touch()
    found = read_predictions("parts")
    sites = dict(zip(found.ids.to_pylist(), found.columns["site"].to_pylist(), strict=True))
    assert sites == {"w": "007", "x": "a b", "y": "007", "z": ""}
    assert sorted(Study("s").select("parts").pending) == [*"wxyz"]


def test_uuids_paths_and_long_float_ids_are_read_as_they_print():
    ids = [uuid.UUID(int=7**40 + row) for row in range(4)]
    frame = FRAME.assign(id=ids, file=[Path(f"{row}.wav") for row in range(4)])
    frame.drop(columns="file").to_parquet("p.parquet")
    for source in (frame, frame.set_index("id"), "p.parquet"):
        assert read_predictions(source).ids.to_pylist() == [*map(str, ids)]
    assert read_predictions(frame).columns["file"][3].as_py() == "3.wav"
    floats = read_predictions(FRAME.assign(id=[12345678901.0, 1e15, 7.0, 0.5]))
    assert floats.ids.to_pylist() == ["12345678901", "1000000000000000", "7", "0.5"]


def test_json_past_its_limit_is_refused_before_it_is_parsed(monkeypatch):
    monkeypatch.setattr(records, "MAX_BYTES", 100)
    Path("p.json").write_text("[" * 101)
    for read in (read_predictions, Study("s").record):
        with pytest.raises(InputError, match="101 bytes, and the limit for JSON is 100"):
            read("p.json")


def test_rows_inside_an_object_are_those_that_have_the_columns():
    samples = [{"id": row, "scores": {"match": {"value": value}}} for row, value in enumerate("CIPN")]
    log = {"eval": {"scorers": [{"name": "match"}]}, "samples": samples, "reductions": [{"scorer": "match"}]}
    Path("log.json").write_text(json.dumps(log, indent=2))
    columns = Columns(proxies="scores.match.value")
    assert read_predictions("log.json", None, columns, False).pool.proxies[:, 0].tolist() == [1, 0, 0.5, 0]
    Path("log.json").write_text(json.dumps(log | {"again": samples}))
    with pytest.raises(InputError, match="'samples', 'again', and each has"):
        read_predictions("log.json", None, columns, False)


@pytest.mark.parametrize(
    "names", [['it\'s, "so"', "caf\N{LATIN SMALL LETTER E WITH ACUTE}\\", "[x]"], ["a"], []]
)
def test_a_list_is_read_back_however_it_was_printed(names):
    printed = [
        str(names),
        json.dumps(names),
        str(np.array(names)),
        str([*np.array(names)]),
        str(tuple(names)),
    ]
    assert [*map(entries, printed)] == [names] * len(printed)


def test_a_files_other_arrays_and_its_labels_keep_their_types():
    votes = np.arange(24.0).reshape(4, 3, 2)
    np.savez("p.npz", logits=np.eye(4), labels=[3, 1, 3, 0], votes=votes, cost=[0.5, 1, 2, 3], site=[*"abab"])
    pool, labels = read_labelled_pool("p.npz")
    assert (labels == 3).tolist() == [True, False, True, False]
    assert set(pool.extras) == {"votes", "cost", "site"}
    assert (pool.extras["votes"].tolist(), pool.extras["cost"].sum()) == (votes.tolist(), 6.5)
    FRAME.assign(label=[["a"], ["b"], ["b"], ["b"]], confidence="HIGH").to_json(
        "p.jsonl", lines=True, orient="records"
    )
    pool, labels = read_labelled_pool("p.jsonl")
    assert (labels.tolist(), pool.extras["confidence"][0]) == ([*"abbb"], "HIGH")


def test_json_rows_keep_their_places_where_a_key_comes_late_or_a_vector_is_missing():
    rows = [{"id": row, "probs": [0.25, 0.75]} for row in range(2 * records.BATCH_ROWS + 5)]
    rows[-3]["note"] = {"by": "x"}
    Path("p.json").write_text(json.dumps(rows))
    assert read_predictions("p.json").columns["note.by"].to_pylist() == [""] * (len(rows) - 3) + ["x", "", ""]
    rows[-2]["probs"] = "failed"
    Path("p.json").write_text(json.dumps(rows))
    with pytest.raises(InputError, match=f"item {len(rows) - 1}: prob_0 is empty"):
        read_predictions("p.json")


@pytest.mark.parametrize("show", [list, np.array])
def test_printed_vectors_are_read_with_their_exponents_and_line_breaks(show):
    logits = np.array([[1e-5, -2.0, 30.0] * 9, [1.0, 0.0, -4.0] * 9, [0.5, 0.25, -1.0] * 9])
    pd.DataFrame({"logits": [str(show(row)) for row in logits.tolist()]}).to_csv("p.csv")
    np.testing.assert_array_equal(read_predictions("p.csv").pool.logits, logits)


def test_a_csv_of_many_blocks_keeps_its_rows_and_its_letters(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 64)
    texts = ["\N{OWL}é" * row for row in range(40)]
    rows = "".join(f"{row},a,{text}\r\n" for row, text in enumerate(texts))
    Path("p.csv").write_bytes(f"Résumé\r\nid,prediction,text\r\n{rows}".encode())
    assert read_predictions("p.csv").columns["text"].to_pylist() == texts
