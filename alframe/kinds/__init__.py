"""Structured labels. Each file holds one kind, with its metrics."""

from alframe.data.kind import Kind
from alframe.kinds.boxes import Boxes
from alframe.kinds.masks import Masks
from alframe.kinds.ranking import Ranking
from alframe.kinds.tags import Tags
from alframe.kinds.text import Text
from alframe.metrics.by_row import RowMean, RowRatio

__all__ = ["Boxes", "Kind", "Masks", "Ranking", "RowMean", "RowRatio", "Tags", "Text"]

KINDS: dict[str, type[Kind]] = {kind.kind: kind for kind in (Boxes, Masks, Text, Tags, Ranking)}
