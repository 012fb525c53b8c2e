"""A herded test set's file: a NumPy archive of its draw, with the rest as JSON inside it."""

import json
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from alframe.atomic import replacing
from alframe.core import Draw, Query
from alframe.errors import InputError

FORMAT = 2  # format 1 names no draw, strata or seed, and has one checksum for its first rows
NOTES = ("metric", "ids", "labels", "checksum", "label_checksum", "seed")


def write_set(path: Path, query: Query, notes: dict[str, Any]) -> None:
    """`notes` are plain values, but for "labels", which may be an array or a DataFrame."""
    labels = notes["labels"]
    columns = labels.columns.tolist() if isinstance(labels, pd.DataFrame) else None
    plain = {"labels": None if labels is None else np.asarray(labels).tolist(), "columns": columns}
    text = json.dumps(notes | plain | {"format": FORMAT, "draw": query.draw}, default=_plain)
    tensors = {"indices": query.rows, "chances": query.probabilities, "strata": query.strata}
    arrays: dict[str, Any] = {name: tensor.numpy() for name, tensor in tensors.items() if tensor is not None}
    try:
        with replacing(path) as temporary, temporary.open("wb") as file:  # given a name, NumPy adds a suffix
            np.savez_compressed(file, notes=np.array(text), **arrays)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def read_set(path: Path) -> tuple[Query, dict[str, Any]]:
    """What `write_set` was given."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            notes = json.loads(archive["notes"].item())
            if (found := notes["format"]) not in range(1, FORMAT + 1):
                raise InputError(
                    f"{path} has format {found}, and this alframe reads up to {FORMAT}: upgrade it"
                )
            rows, probs = (torch.from_numpy(archive[name]) for name in ("indices", "chances"))
            strata = torch.from_numpy(archive["strata"]) if "strata" in archive else None
        if len(rows.unique()) < len(rows) or not probs[rows].min() > 0:
            raise ValueError("its rows and chances do not match")
        kept = {name: notes.get(name) for name in NOTES}
        if kept["labels"] is not None:
            table = np.array(kept["labels"], dtype=object)
            kept["labels"] = (
                table if notes["columns"] is None else pd.DataFrame(table, columns=notes["columns"])
            )
        return Query(rows, None, probs, draw=Draw(notes.get("draw", Draw.INCLUSION)), strata=strata), kept
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (BadZipFile, EOFError, LookupError, TypeError, ValueError, zlib.error) as error:
        raise InputError(f"{path} is not a test set that `save` wrote, or it is damaged: {error}") from error


def _plain(label: Any) -> Any:
    if not isinstance(label, np.generic | Tensor):
        raise InputError(f"only numbers and text can be saved as labels, not {label!r}")
    return label.item()
