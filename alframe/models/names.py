"""The names that a model and a data set have for their classes, and how they are matched."""

import math
import re
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.utils.data import ConcatDataset, DataLoader, Subset

from alframe.errors import InputError
from alframe.models.lightning import loader_of
from alframe.models.parts import is_label
from alframe.tensors import as_array
from alframe.wording import listed


def class_list(classes: Any) -> list[Any]:
    """The names, from a sequence, or from a mapping such as `id2label` or `label2id`."""
    if not isinstance(classes, Mapping):
        return as_array(classes).tolist() if hasattr(classes, "__array__") else list(classes)
    indices = list(map(str, range(len(classes))))
    ways = [classes.items(), [(index, name) for name, index in classes.items()]]
    if not all(isinstance(key, Integral) for key in classes) and set(classes.values()) == set(
        range(len(classes))
    ):
        ways.reverse()  # as in {"1": 0, "0": 1}, where the text is the names
    for pairs in ways:
        names = {str(index): name for index, name in pairs}
        if names.keys() == set(indices):
            return [names[index] for index in indices]
    raise InputError("a dict of classes must map 0, 1, ... to their names, or the names to 0, 1, ...")


def config_names(config: Any, width: int, classes: Any) -> list[str] | None:
    """The names in a Hugging Face config, unless they are its placeholders."""
    names = [str(name) for name in class_list(getattr(config, "id2label", None) or {})]
    places = list(map(str, range(width)))
    if len(names) != width or names in (places, [f"LABEL_{place}" for place in places]):
        return None
    if (
        classes is None
        and any(name.lstrip("-").isdecimal() for name in names)
        and len(set(names) & set(places))
    ):
        raise InputError(
            f"the model's id2label names its classes by numbers ({', '.join(names[:5])}), so a label is "
            f"unclear: say classes=range({width}) for ids, or classes=model.config.id2label for names"
        )
    # ImageNet has two classes called crane.
    return [f"{name} ({place})" if names.count(name) > 1 else name for place, name in enumerate(names)]


def places_among(own: list[Any], classes: Any) -> list[int]:
    """The place of each of the model's `own` classes in `classes`, which reorder, extend or rename them."""
    names, same = class_list(classes), list(range(len(own)))
    if isinstance(classes, range) and isinstance(own[0], str) and len(classes) == len(own):
        return same
    for spelling in (lambda name: name, lambda name: re.sub("[ _-]", "", str(name).casefold())):
        places = {spelling(name): place for place, name in enumerate(names)}
        found = [places.get(spelling(name)) for name in own]
        if None not in found and len(set(found)) == len(own):
            return [place for place in found if place is not None]
    if len(names) == len(own) and all(place in (None, old) for old, place in enumerate(found)):
        return same
    if not any(place is not None for place in found) and all(name in range(len(names)) for name in own):
        return list(map(int, own))  # indices, of which the model saw only some
    raise InputError(f"classes must hold the model's own ({listed(own)}), or rename them in that order")


def scatter_columns(table: Tensor, places: list[int], width: int, kind: str) -> Tensor:
    """The columns of probs or logits in their `places`. The other classes are impossible."""
    if places == list(range(width)):
        return table
    wide = table.new_full((len(table), width), -math.inf if kind == "logits" else 0)
    return wide.index_copy_(1, torch.tensor(places, device=table.device), table)


def with_names(found: dict[str, Any], config: Any, classes: Any) -> dict[str, Any]:
    """The arguments of a `Pool` with their classes: the user's, or else those of the model's `config`."""
    kind = "logits" if "logits" in found else "probs"
    table = found.get(kind)
    own = None if table is None or table.ndim < 2 else config_names(config, table.shape[1], classes)
    if classes is None:
        return found if own is None else found | {"classes": own}
    if own is not None and table is not None:
        found = found | {kind: scatter_columns(table, places_among(own, classes), len(classes), kind)}
    return found | {"classes": classes}


def data_names(data: Any) -> list[str] | None:
    """What a torchvision or Hugging Face data set calls its labels 0, 1, ..."""
    if isinstance(data := loader_of(data), DataLoader | Subset):
        return data_names(data.dataset)
    if isinstance(data, ConcatDataset):
        first, *others = map(data_names, data.datasets)
        if first and any(names not in (None, first) for names in others):
            raise InputError(
                "the joined data sets number their classes differently: give all the same classes"
            )
        return first
    if isinstance(features := getattr(data, "features", None), Mapping):
        return next((getattr(kind, "names", None) for key, kind in features.items() if is_label(key)), None)
    numbers = getattr(data, "class_to_idx", None)
    if not isinstance(numbers, Mapping) or getattr(data, "target_transform", None) is not None:
        return None  # a transform's labels are the user's own
    return class_list(numbers) if sorted(numbers.values()) == list(range(len(numbers))) else None


def data_places(data: Any, classes: Any) -> list[int] | None:
    """The place in `classes` of each of the data's classes; None if its labels are those places already."""
    own = data_names(data)
    if not own or classes is None:
        return None
    names = list(map(str, classes))
    # A range is a model that has no names. Other whole numbers are the user's word that labels are ids.
    if all(isinstance(name, Integral) for name in classes) and (
        len(own) == len(names) or not (isinstance(classes, range) or set(own) <= set(names))
    ):
        return None
    try:
        found = places_among(own, names)
    except InputError:
        raise InputError(
            f"the data's {len(own)} classes ({', '.join(own[:8])}) are not the model's {len(names)}: give "
            "the model's in its order and the data's spelling, as classes=[...], or if the labels are the "
            f"model's ids, classes=range({len(names)})"
        ) from None
    return None if found == list(range(len(own))) else found


def numbering_conflict(data: Any, classes: Any) -> str:
    """Why a number could mean two classes, the data's or the model's. Empty if it could not."""
    try:
        # A data set of one class is a folder of unlabelled rows.
        if len(data_names(data) or ()) < 2 or data_places(data, classes) is None:
            return ""
    except InputError as error:
        return str(error)
    return (
        "the data and the model number the classes differently: give the labels as names, "
        "as in [data.classes[number] for number in labels]"
    )


def by_name(labels: np.ndarray, data: Any, classes: Any) -> np.ndarray:
    """The data's labels as `classes`, whose order may be another. An ImageFolder's is alphabetical."""
    places = data_places(data, classes) if labels.ndim == 1 and labels.dtype.kind in "iu" else None
    if places is None:
        return labels
    names = {number: str(classes[place]) for number, place in enumerate(places)}
    return np.array([names.get(label, label) for label in labels.tolist()])


def renumbered(labels: np.ndarray, data: Any, like: Any) -> np.ndarray:
    """The data's labels as the numbers that another data set, `like`, gives to the same classes."""
    names = data_names(like)
    named = by_name(labels, data, names)
    return labels if named is labels or names is None else pd.Index(names).get_indexer(named)
