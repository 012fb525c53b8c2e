"""A summary as tables to read: in a terminal, in Markdown and in LaTeX."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from alframe.experiments.names import changes_method
from alframe.experiments.summary import at_budget, error_name

# The columns that are shown where they apply, with the meanings of those that need one.
COLUMNS = {
    "spent": "the labels bought",
    "stopped": "the share of runs that met the stopping rule",
    "truth": "",
    "error": "",
    "bound": "on the regret, as promised",
    "held": "the share of runs within their bound",
    "limit": "the Cramér-Rao limit",
    "bias": "",
    "efficiency": "how many random labels one label is worth",
    "coverage": "",
    "width": "",
    "needs": "the labels at which the mean error first falls to random sampling's last, if it does",
    "slope": "of log error against log labels",
}
SUITE_COLUMNS = {
    "efficiency": "how many random labels one label is worth, by squared error",
    "worst_efficiency": "",
    "interval_worth": "the same, by the interval's width",
    "width": "over random sampling's",
    "worst_width": "",
    "worst_coverage": "",
    "rank": "the mean rank by efficiency",
}
AGAINST_COLUMNS = {
    "ratio": "the geometric mean of efficiency over the reference's",
    "wins": "the pools on which it is the more efficient",
    "p": "of a paired t-test across pools, with Holm's correction. A difference that holds only "
    '"on these pools" is beyond the noise of the replicates, but may not carry over to other pools',
}
LATEX = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    **{mark: f"${mark}$" for mark in "<>|"},
    **{mark: f"{{{mark}}}" for mark in "[*"},  # which would be read as an option of the line break before
}


@dataclass(frozen=True, eq=False)
class SummaryTable:
    cells: pd.DataFrame
    caption: str = ""

    @property
    def lines(self) -> list[list[str]]:
        lines = (self.cells, *self.cells.itertuples(index=False))
        return [[f"{cell:g}" if isinstance(cell, float) else str(cell) for cell in line] for line in lines]

    def text(self) -> str:
        return f"{self.cells.to_string(index=False)}\n\n{textwrap.fill(self.caption, 110)}"

    def markdown(self) -> str:
        head, *body = ([re.sub(r"([\\|*<`\[$])", r"\\\1", cell) for cell in line] for line in self.lines)
        rows = "\n".join(f"| {' | '.join(line)} |" for line in (head, ["---"] * len(head), *body))
        return f"{rows}\n\n{self.caption}".strip()

    def latex(self) -> str:
        """It needs the packages booktabs and graphicx."""
        escapes = str.maketrans(LATEX)
        head, *body = (" & ".join(cell.translate(escapes) for cell in line) + r" \\" for line in self.lines)
        caption = re.sub('"(.*?)"', r"``\1''", self.caption.translate(escapes))
        return "\n".join(
            [
                r"\begin{table}\centering",
                rf"\caption{{{caption}}}",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{'l' * self.cells.shape[1]}}}",
                *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
                r"\end{tabular}}",
                r"\end{table}",
            ]
        )


def tabulate(summary: pd.DataFrame, keys: Sequence[str]) -> list[SummaryTable]:
    """One problem's figures at the full budget, or a suite's at every number of labels."""
    runs = f"{' or '.join(map(str, summary.replicates.unique()))} replicates ± 95% error bars"
    if "pools" not in summary:
        names, columns = [*keys, "strategy", "estimator", "labels"], COLUMNS | {"error": error_name(summary)}
        return [_table(at_budget(summary, keys), names, columns, f"Means of {runs}")]
    names = [*(key for key in keys if not changes_method(key)), "labels", "method"]
    pools = " or ".join(map(str, summary.pools.unique()))
    tables = [
        _table(summary, names, SUITE_COLUMNS, f"Geometric means and the worst of {pools} pools, {runs}")
    ]
    if "verdict" in summary:
        rows = summary[summary.verdict.notna()].assign(undefined=0)
        table = _table(rows, names, AGAINST_COLUMNS, f"Against {summary.reference[0]}")
        tables.append(SummaryTable(table.cells.assign(verdict=rows.verdict), table.caption))
    return tables


def _table(rows: pd.DataFrame, names: list[str], columns: dict[str, str], title: str) -> SummaryTable:
    cells, meanings = rows[names].astype(object).fillna("-"), []
    if rows.undefined.any():
        cells["undefined"] = (
            rows.undefined.astype(str) + "/" + (rows.replicates * rows.get("pools", 1)).astype(str)
        )
        meanings.append("undefined: replicates that gave no estimate")
    for name, meaning in columns.items():
        if name in rows and rows[name].notna().any():
            bars, header = rows.get(f"{name}_bar", np.full(len(rows), np.nan)), name.replace("_", " ")
            cells[header] = [format_value(value, bar) for value, bar in zip(rows[name], bars, strict=True)]
            meanings += [f"{header}: {meaning}"] if meaning else []
    return SummaryTable(cells, f"{title}. {'; '.join(meanings)}.")


def format_value(value: float, bar: float) -> str:
    """To two digits of the error bar, where there is one."""
    if np.isnan(value):
        return "-"
    if not 1e-9 < bar < 1e6:
        return f"{value:.3g}"
    decimals = max(0, 1 - int(np.floor(np.log10(bar))))
    return f"{value:.{decimals}f} ± {bar:.{decimals}f}"
