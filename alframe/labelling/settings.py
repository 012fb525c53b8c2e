"""What a study was asked to do."""

import uuid
from dataclasses import dataclass, field
from typing import Any

BEST = "best"  # what to choose, where that is a model
MAX_BUDGET = 100_000
FIXED = (
    *("metric", "level", "seed", "strategy", "estimator", "precision", "threshold", "spread"),
    *("bounds", "pair", "population", "clusters", "choose"),
)


@dataclass(frozen=True)
class Settings:
    """The settings in `FIXED` shape the draws, so they never change. See `Study.select` for each.

    Attributes:
        classes, multilabel, counts, bounds: what a label is, for code that runs without torch and so without
            the `LabelSpace`. It is one of `classes` or any number of them, one number for each of `counts`,
            or else a quantity.
        proxies: the names of the pool's proxies.
        scores: in a study of a benchmark, which score is read from each task's logs.
        runs: there, the group, shots and size of each task, as the earlier models ran it.
        proxy_scales: the scores of some proxies that stand for the lowest and the highest rating.
        images, images_absolute: the folder that image paths start from, relative to the study and not.
        own_draw: how the owner's own strategy draws, which is all that an estimate needs of it.
        sides_key: fixes the sides of a pair. Unlike `key`, it is on no page.
        key: tells this study's answers from others', in files and in a browser's storage.
        former_labellers: those who were once among `labellers`, and may still send answers.
    """

    metric: str
    budget: int
    classes: list[str] | None
    show: list[str]
    images: str | None = None
    batch_size: int | None = None
    level: float = 0.95
    seed: int = 0
    strategy: str | None = None
    estimator: str | None = None
    precision: float | None = None
    threshold: float | None = None
    spread: str | None = None
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    bounds: list[float] | None = None
    multilabel: bool = False
    counts: list[str] | None = None
    proxies: list[str] = field(default_factory=list)
    scores: dict[str, str] = field(default_factory=dict)
    pair: list[str] | None = None
    step: float | None = None
    name: str | None = None
    instructions: str = ""
    descriptions: dict[str, str] = field(default_factory=dict)
    labellers: list[str] = field(default_factory=list)
    former_labellers: list[str] = field(default_factory=list)
    overlap: float = 0.0
    population: bool = False
    clusters: str | None = None
    runs: dict[str, dict[str, Any]] = field(default_factory=dict)
    proxy_scales: dict[str, list[float]] = field(default_factory=dict)
    images_absolute: str | None = None
    own_draw: str | None = None
    sides_key: str | None = None
    choose: str | None = None

    @property
    def shown(self) -> list[str]:
        """All the columns that labellers see."""
        return [name for name in self.show if name not in (self.pair or ())] + (self.pair or [])

    @property
    def chooses_threshold(self) -> bool:
        """Whether the study chooses a threshold."""
        return self.choose not in (None, BEST)

    @property
    def stops_early(self) -> bool:
        """Whether rows go out in batches, until the labels are enough."""
        return self.precision is not None or self.threshold is not None
