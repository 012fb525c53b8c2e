"""What `select` is asked, and the plan that follows from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from alframe.core import QueryStrategy
from alframe.errors import InputError, check_bounds, check_whole
from alframe.labelling.carried import named_after, next_study
from alframe.labelling.choosing import implied_by_choice
from alframe.labelling.handout.brief import Brief
from alframe.labelling.handout.images import check_cells
from alframe.labelling.handout.items import choose_shown, image_columns
from alframe.labelling.initial import InitialLabels
from alframe.labelling.known import read_known
from alframe.labelling.parts import Parts
from alframe.labelling.plan import Plan
from alframe.labelling.predictions import Models, first, named, read_models, same
from alframe.labelling.preferences import implied
from alframe.labelling.settings import FIXED, MAX_BUDGET, Settings
from alframe.labelling.store import open_store
from alframe.tables import Columns
from alframe.wording import command, quoted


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
    known: Any
    known_at_random: bool
    from_study: Path | None

    def __post_init__(self) -> None:
        if unknown := self.settings.keys() - set(FIXED):
            raise TypeError(f"select() got an unexpected keyword argument {min(unknown)!r}")
        if self.known_at_random and self.known is None:
            raise InputError("--known-at-random says how the rows of --known were picked, so give that too")
        if self.known is not None and self.from_study:
            raise InputError(
                "give --known or --from, not both: a study's known labels go on to the next anyway"
            )

    @property
    def parts(self) -> Parts:
        return Parts(self.settings.get("strategy"), self.settings.get("estimator"))

    @cached_property
    def fixed(self) -> dict[str, Any]:
        """Those of the `settings` that are given, and what they imply."""
        given = {name: value for name, value in self.settings.items() if value is not None}
        fixed = implied(implied_by_choice(given | self.parts.names))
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
        elif old := self._earlier:
            metric = metric or old.metric
            columns = replace(columns, multilabel=columns.multilabel or old.multilabel)
        if self.predictions is not None:
            return read_models(self._named(), metric, columns), columns
        if columns.proxies or columns.scores:
            raise InputError("a study's proxies and scores are set at the start: leave them out to top it up")
        if columns.proxy_scales or columns.proxy_failures:
            raise InputError("once a study has started, give a proxy's scale or mark of failure to estimate")
        return None, columns

    def new_plan(self, folder: Path, models: Models, columns: Columns) -> Plan:
        old, fixed = self.from_study, self.fixed
        plan = next_study(old, models, fixed, folder) if old else Plan.new(models, fixed)
        plan = self._adjusted(plan, folder)
        budget, spent = plan.settings.budget, plan.initial.spent
        if budget < spent:
            raise InputError(
                f"a budget counts the {spent:,} labels from {old} too: "
                f"for {budget:,} new ones, say --budget {spent + budget}"
            )
        if known := self._known(plan, columns):
            budget = min(budget, len(plan.shared.ids) - known.known) if self.budget is None else budget
            plan = replace(plan.with_settings(budget=budget), initial=known)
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
        known, old = self._known(plan, columns), self._earlier
        if (origin := known.origin if known else old and old.key) and origin != plan.initial.origin:
            what = "these --known labels" if known else f"the labels of {self.from_study}"
            raise InputError(
                f"this study was not started with {what}, and they cannot be added: "
                "leave that out to top it up, or start another in a new folder"
            )
        return plan

    def remarks(self, plan: Plan) -> list[str]:
        """Which labels a new study starts with, or could have."""
        if plan.initial.origin:
            return plan.initial.remarks(plan.settings.budget)
        if len(plan.models) > 1 or not (column := plan.shared.roles and plan.shared.roles.label):
            return []
        flag = command("--known", self.source if isinstance(self.source, str | PathLike) else "FILE")
        return [
            f"The column {quoted(column)} is not used. If it holds true labels, start a study with {flag}."
        ]

    @cached_property
    def _earlier(self) -> Settings | None:
        if self.from_study is None:
            return None
        with open_store(self.from_study) as store:
            return store.settings()

    def _named(self) -> dict[str, Any]:
        if self.from_study is None:
            return named(self.predictions)
        with open_store(self.from_study) as store:
            return named_after(self.predictions, store)

    def _known(self, plan: Plan, columns: Columns) -> InitialLabels | None:
        if self.known is None:
            return None
        return read_known(plan, self.known, self.known_at_random, self.source, columns)

    def _adjusted(self, plan: Plan, folder: Path) -> Plan:
        """With new values for those settings that may change."""
        show, classes = ([one] if isinstance(one, str) else one for one in (self.show, self.add_classes))
        if self.budget is not None:  # the loop knows if 0 will do
            plan = plan.with_settings(budget=check_whole(self.budget, "budget", least=0))
            if self.budget > MAX_BUDGET:
                raise InputError(f"the budget is {self.budget:,}, and a study's limit is {MAX_BUDGET:,}")
        if self.batch_size is not None:
            plan = plan.with_settings(batch_size=check_whole(self.batch_size, "batch_size"))
        if show is not None:
            plan = plan.with_settings(show=choose_shown(plan.shared, show))
        plan = plan.with_classes(classes or ())
        plan = replace(plan, settings=self.brief.applied(plan.settings), parts=self.parts)
        if isinstance(own := self.parts.strategy, QueryStrategy):
            plan = plan.with_settings(own_draw=own.draw)
        if self.images is not None:
            if not Path(self.images).is_dir():
                raise InputError(f"images must be a folder, and {self.images} is not")
            return plan.with_images(Path(self.images), folder)
        if plan.settings.images is None and image_columns(first(plan.stored), plan.settings.shown):
            root = Path(self.source).parent if isinstance(self.source, str | PathLike) else Path()
            return plan.with_images(root, folder)
        return plan
