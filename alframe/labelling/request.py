"""What `select` is asked, and the plan that follows from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from alframe.errors import InputError, check_bounds
from alframe.labelling.handout.brief import Brief
from alframe.labelling.handout.images import check_cells
from alframe.labelling.handout.items import image_columns
from alframe.labelling.parts import Parts
from alframe.labelling.plan import Plan
from alframe.labelling.predictions import Models, first, named, read_models, same
from alframe.labelling.preferences import implied
from alframe.labelling.reusing import Owned
from alframe.labelling.settings import FIXED, Settings
from alframe.tables import Columns


@dataclass(frozen=True)
class Request:
    """The arguments of `Study.select`."""

    predictions: Any
    budget: int | None
    batch_size: int | None
    show: Sequence[str] | None
    images: str | PathLike[str] | None
    add_classes: Sequence[str]
    settings: Mapping[str, Any]
    brief: Brief
    columns: Columns
    owned: Owned

    def __post_init__(self) -> None:
        if unknown := self.settings.keys() - set(FIXED):
            raise TypeError(f"select() got an unexpected keyword argument {min(unknown)!r}")

    @property
    def parts(self) -> Parts:
        return Parts(self.settings.get("strategy"), self.settings.get("estimator"))

    @cached_property
    def fixed(self) -> dict[str, Any]:
        """Those of the `settings` that are given, and what they imply."""
        given = {name: value for name, value in self.settings.items() if value is not None}
        fixed = implied(given | self.parts.names)
        if "bounds" not in fixed:
            return fixed
        if not np.isfinite(ends := check_bounds(fixed["bounds"])).all():
            raise InputError("a study's bounds must be finite: leave them out if the labels have none")
        return {"metric": "mean", **fixed, "bounds": list(ends)}

    @property
    def source(self) -> Any:
        """The first model's predictions, as they were given."""
        return next(iter(named(self.predictions).values()), None)

    def read(self, kept: Settings | None) -> tuple[Models | None, Columns]:
        """The predictions, if any, and how they were read: to start a study, or to top up the one `kept`."""
        metric, columns = self.fixed.get("metric"), self.columns
        if kept:
            if columns.multilabel and not kept.multilabel:
                raise InputError("this study is not multi-label, which cannot change: start another")
            metric, columns = kept.metric, replace(columns, multilabel=kept.multilabel)
        elif old := self.owned.old:
            metric, columns = metric or old.plan.settings.metric, old.reading(columns)
        if self.predictions is not None:
            return read_models(named(self.predictions), metric, columns), columns
        if columns.proxies or columns.scores:
            raise InputError("a study's proxies and scores are set at the start: leave them out to top it up")
        if columns.proxy_scales or columns.proxy_failures:
            raise InputError("once a study has started, give a proxy's scale or mark of failure to estimate")
        return None, columns

    def new_plan(self, folder: Path, models: Models, columns: Columns) -> Plan:
        old = self.owned.old
        plan = old.succeeded(models, self.fixed, folder) if old else Plan.new(models, self.fixed)
        plan = self.owned.added(self._adjusted(plan, folder), self.source, columns, self.budget)
        plan.loop().check_budget(plan.settings.budget)
        if root := plan.settings.images_absolute:  # before there is a folder to leave behind
            check_cells(plan.shared, plan.settings.shown, Path(root))
        return plan

    def continued(self, plan: Plan, folder: Path, models: Models | None, columns: Columns) -> Plan:
        """A stored plan, with the changes that are asked for and allowed."""
        plan.check_unchanged(self.fixed)
        if models and not same(models, plan.stored):
            raise InputError(
                "these are not the predictions, or not the column flags, that the study was started with: "
                "leave them out to top it up, or start another in a new folder"
            )
        plan = self._adjusted(plan, folder)
        self.owned.check_unchanged(plan, self.source, columns)
        return plan

    def _adjusted(self, plan: Plan, folder: Path) -> Plan:
        show, classes = ([one] if isinstance(one, str) else one for one in (self.show, self.add_classes))
        plan = plan.adjusted(self.budget, self.batch_size, show, classes or ())
        plan = replace(plan, settings=self.brief.applied(plan.settings)).with_parts(self.parts)
        if self.images is not None:
            if not Path(self.images).is_dir():
                raise InputError(f"images must be a folder, and {self.images} is not")
            return plan.with_images(Path(self.images), folder)
        if plan.settings.images is None and image_columns(first(plan.stored), plan.settings.shown):
            root = Path(self.source).parent if isinstance(self.source, str | PathLike) else Path()
            return plan.with_images(root, folder)
        return plan
