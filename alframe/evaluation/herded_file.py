"""A herded test set's file: a NumPy archive of its draw, with the rest as JSON inside it."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from alframe.atomic import replacing
from alframe.core import Draw, Query
from alframe.data.kind import Kind, as_kind, built_in_kinds
from alframe.errors import InputError
from alframe.tensors import as_array

FORMAT = 2  # format 1 names no draw, strata or seed, and has one checksum for its first rows
NOTES = ("metric", "ids", "labels", "checksum", "label_checksum", "seed", "kind")


def write_set(path: Path, query: Query, notes: dict[str, Any]) -> None:
    """`notes` are plain values, but for "labels", which may be an array or a DataFrame."""
    labels = notes["labels"]
    columns = labels.columns.tolist() if isinstance(labels, pd.DataFrame) else None
    arrays: dict[str, Any] = {}
    plain = {"labels": None if labels is None else np.asarray(labels).tolist(), "columns": columns}
    if structured := labels is not None and np.ndim(labels) == 1 and not all(map(np.isscalar, labels)):
        plain["labels"] = _packed(plain["labels"], arrays)
    if isinstance(kind := notes["kind"], Kind):
        plain |= {"kind": kind.kind, "classes": kind.classes}
    plain["structured"] = structured
    text = json.dumps(notes | plain | {"format": FORMAT, "draw": query.draw}, default=_plain)
    tensors = {"indices": query.rows, "chances": query.probabilities, "strata": query.strata}
    arrays |= {name: tensor.numpy() for name, tensor in tensors.items() if tensor is not None}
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
            if notes.get("structured"):
                notes["labels"] = _unpacked(notes["labels"], archive)
        if len(rows.unique()) < len(rows) or not probs[rows].min() > 0:
            raise ValueError("its rows and chances do not match")
        kept = {name: notes.get(name) for name in NOTES}
        if kept["kind"] in built_in_kinds():
            kept["kind"] = as_kind(kept["kind"], notes.get("classes"))
        if notes.get("structured"):
            kept["labels"] = np.fromiter(kept["labels"], object)
        elif kept["labels"] is not None:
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


def _packed(part: Any, arrays: dict[str, Any]) -> Any:
    """A structured label for JSON, whose keys would all be text. Its images and tables go into `arrays`."""
    if isinstance(part, Mapping):
        return {"items": _packed(list(part.items()), arrays)}
    if isinstance(part, list | tuple):
        return [_packed(one, arrays) for one in part]
    if not (hasattr(part, "__array__") or hasattr(part, "__array_interface__")):
        return part
    if (array := as_array(part)).ndim < 2 or array.dtype == object:
        return _packed(array.tolist(), arrays)
    arrays[name := f"label_{len(arrays)}"] = array
    return {"array": name}


def _unpacked(part: Any, archive: Mapping[str, Any]) -> Any:
    if isinstance(part, dict):
        return archive[part["array"]] if "array" in part else dict(_unpacked(part["items"], archive))
    return [_unpacked(one, archive) for one in part] if isinstance(part, list) else part


def _plain(label: Any) -> Any:
    if not isinstance(label, np.generic | Tensor):
        raise InputError(f"only numbers, text, arrays, lists and dicts can be saved as labels, not {label!r}")
    return label.item()
