"""A model's own names for its classes, and their places among those that the user gives."""

import math
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import torch
from torch import Tensor

from alframe.errors import InputError
from alframe.tensors import as_array


def in_order(classes: Any) -> list[Any]:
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
    names = [str(name) for name in in_order(getattr(config, "id2label", None) or {})]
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
    names, same = in_order(classes), list(range(len(own)))
    if isinstance(classes, range) and isinstance(own[0], str) and len(classes) == len(own):
        return same
    for spelling in (lambda name: name, lambda name: str(name).casefold()):
        places = {spelling(name): place for place, name in enumerate(names)}
        found = [places.get(spelling(name)) for name in own]
        if None not in found and len(set(found)) == len(own):
            return [place for place in found if place is not None]
    if len(names) == len(own) and all(place in (None, old) for old, place in enumerate(found)):
        return same
    if not any(place is not None for place in found) and all(name in range(len(names)) for name in own):
        return list(map(int, own))  # indices, of which the model saw only some
    raise InputError(
        f"classes must hold the model's own ({', '.join(map(str, own[:8]))}), or rename them in that order"
    )


def spread_out(table: Tensor, places: list[int], width: int, kind: str) -> Tensor:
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
        found = found | {kind: spread_out(table, places_among(own, classes), len(classes), kind)}
    return found | {"classes": classes}
