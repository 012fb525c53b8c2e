"""The unlabelled rows, what a label means, and a sample of labelled rows."""

from alframe.data.groups import group_codes
from alframe.data.kind import Kind
from alframe.data.labels import Classes, ClassSets, Counts, LabelSpace, Numbers, Quantities
from alframe.data.pool import Pool
from alframe.data.sample import Sample
from alframe.data.sphere import Sphere

__all__ = [
    "ClassSets",
    "Classes",
    "Counts",
    "Kind",
    "LabelSpace",
    "Numbers",
    "Pool",
    "Quantities",
    "Sample",
    "Sphere",
    "group_codes",
]
