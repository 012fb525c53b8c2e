"""The flags of the study commands. Nothing slow is imported here, so that --help is quick."""

import argparse
from pathlib import Path
from typing import Any, NoReturn

from alframe.errors import InputError

CRASH, MISTAKE, INTERRUPTED = 1, 2, 130  # exit statuses
COMMANDS = {
    "select": "choose the rows to label, and start or top up a study",
    "record": "store the answers in a file of labels",
    "estimate": "say what a study's labels prove, and write its report",
    "forecast": "say how wide the interval will be, before labels are bought",
}
PREDICTIONS = (
    "CSV, TSV, xlsx, Parquet, JSON Lines or npz, with id, and either one prob_<class> column a class "
    "or prediction with an optional confidence; or a folder of lm_eval's logs"
)
METRICS = (
    "for classes: error, accuracy, top_5, balanced_accuracy, mcc, cross_entropy, brier, ece, precision, "
    "recall, f1, roc_auc or average_precision (the last five also as f1:CLASS or f1_macro; f1_micro, "
    "f1_weighted); for quantities: mae, mse, rmse or r2; of the labels alone: mean, ratio or entity_f1; "
    "or sklearn:NAME (default: error, mae for quantities, f1_micro with --multilabel)"
)
BOUNDS: dict[str, Any] = {
    "type": float,
    "nargs": 2,
    "metavar": ("LOW", "HIGH"),
    "help": "the least and the greatest label, where labels are numbers or counts",
}

POPULATION = "describe the population that the rows were drawn from, and not just these rows"
CLUSTERS = "the same, where rows that share this column, such as a patient, were drawn together"


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def parse(command: str, arguments: list[str]) -> argparse.Namespace:
    parser = Parser(
        f"alframe {command}", description=f"{COMMANDS[command].capitalize()}.", allow_abbrev=False
    )
    {"select": _select, "record": _record, "estimate": _estimate, "forecast": _forecast}[command](parser)
    return parser.parse_intermixed_args(arguments)


# The formatter would give every argument of a long flag its own line.
# fmt: off
def _columns(parser: Parser) -> None:
    about = "where they lack the usual names; a dotted name reaches into JSON"
    add = parser.add_argument_group("the predictions' columns", about).add_argument
    add("--id-column", metavar="NAME", help="(default: id; without one, rows are numbered from 0)")
    add("--prediction-column", metavar="NAME", help="the predicted class or quantity")
    add("--confidence-column", metavar="NAME", help="the probability that the predicted class is right")
    add("--prob-columns", metavar="A,B,...", default=(),
        help="one a class, which takes its name; or one for the second of two classes")
    add("--classes", metavar="A,B,...", default=(), help="names, in order, for classes that are numbered")
    add("--multilabel", action="store_true", help="a row may have any number of classes")
    add("--proxy", action="append", default=[], dest="proxies", metavar="NAME",
        help="a column of cheap scores, such as a judge's, on any scale; repeat for more")
    add("--proxy-scale", action="append", default=[], dest="proxy_scales", metavar="NAME=LOW,HIGH",
        help="its scores, or all its words, from the lowest rating to the highest")
    add("--proxy-failure", action="append", default=[], dest="proxy_failures", metavar="NAME=MARK",
        help="what it has for a failed call, such as -1")
    add("--score", action="append", default=[], dest="scores", metavar="NAME",
        help="which to read from lm_eval's logs, as acc_norm or exact_match,strict-match")


def _select(parser: Parser) -> None:
    add = parser.add_argument
    add("predictions", nargs="*", help=f"{PREDICTIONS}. Several files compare models. Needed only to start")
    add("--study", required=True, metavar="DIR", help="the study's folder")
    add("--budget", type=int, metavar="N", help="labels in all (100 at first); a larger one tops up")
    add("--batch-size", type=int, metavar="N", help="rows at a time, where a study goes in batches")
    _columns(parser)

    add = parser.add_argument_group("labels that are already paid for").add_argument
    add("--known", metavar="FILE", help="a table of ids and labels; the budget counts only new ones")
    add("--known-at-random", action="store_true", help="the known rows are a simple random sample")
    add("--from", dest="from_study", metavar="OLD",
        help="take over an earlier model's study; the budget counts its labels too")

    add = parser.add_argument_group("what labellers see").add_argument
    add("--show", action="append", metavar="COLUMN",
        help="a column to show; repeat for more (default: text, images)")
    add("--images", metavar="DIR", help="where image paths start from (default: the predictions' folder)")
    add("--add-class", action="append", default=[], dest="add_classes", metavar="NAME",
        help="allow an answer that the model never gives")
    add("--name", help="the study's name, on its pages and saved files (default: the folder's)")
    add("--instructions", metavar="TEXT", help="what labellers should read first")
    add("--instructions-file", dest="instructions", type=Path, metavar="FILE", help="the same, from a file")
    add("--describe", action="append", nargs=2, dest="descriptions", metavar=("CLASS", "TEXT"),
        help="say what a class or a point of a scale means; repeat for more")
    add("--step", type=float, metavar="X", help="between the points of a scale of ratings (default: 1)")

    add = parser.add_argument_group("who labels").add_argument
    add("--labeller", action="append", dest="labellers", metavar="NAME",
        help="split the rows among named labellers; repeat for each")
    add("--overlap", type=float, metavar="X", help="the share of rows that two labellers answer (default: 0)")

    add = parser.add_argument_group("set at the start, for good").add_argument
    add("--metric", help=METRICS)
    add("--bounds", **BOUNDS)
    add("--pair", nargs=2, metavar=("A", "B"),
        help="two columns of responses, shown on random sides; the metric is A's win rate")
    add("--level", type=float, help="of the interval (default: 0.95)")
    add("--seed", type=int, help="(default: a random one, which the study keeps)")
    add("--precision", type=float, metavar="X", help="label in batches until the interval is within +-X")
    add("--threshold", type=float, metavar="X",
        help="label in batches until the metric, or each difference of models, "
        "is surely above or below X")
    add("--choose", metavar="WHAT",
        help="label in batches to choose the 'best' of several models, or the most generous threshold that "
        "meets a requirement: 'precision>=0.95', 'recall:CLASS>=0.9' or 'accuracy>=0.99'")
    add("--spread", metavar="COLUMN",
        help="give small groups enough labels; 'predicted' groups by predicted class")
    add("--population", action="store_true", default=None, help=POPULATION)
    add("--clusters", metavar="COLUMN", help=CLUSTERS)
    add("--strategy", help="balanced_herding (default), stratified, importance, random or herding")
    add("--estimator", help="'sequence' for a guaranteed interval (default: the one that fits the strategy)")


def _record(parser: Parser) -> None:
    add = parser.add_argument
    add("study", metavar="DIR", help="the study's folder")
    add("labels", nargs="+",
        help="a table with the columns id and label, a Label Studio export, or lm_eval's logs")
    add("--correct", action="store_true", help="replace earlier answers that differ, and keep them on record")
    add("--labeller", metavar="NAME", help="whose answers these are, if the file does not say")


def _estimate(parser: Parser) -> None:
    add = parser.add_argument
    add("study", metavar="DIR", help="the study's folder")
    add("--json", action="store_true", help="print JSON, with the keys value, low, high, labels and pending")
    add("--metric", help="another metric, from the same labels")
    add("--level", type=float, help="another level for the interval")
    add("--by", metavar="COLUMN", help="also estimate for each group; 'predicted' groups by predicted class")
    add("--population", action="store_true", help=POPULATION)
    add("--clusters", metavar="COLUMN", help=CLUSTERS)
    add("--require", action="append", default=[], metavar="TEST",
        help="as 'accuracy>=0.9', 'error[language=de]<0.1' or 'change(accuracy)>=-0.01'; repeat for more. "
        "Exits 0 if all are proved, 1 if one is disproved, and otherwise 3")
    add("--bounds", **BOUNDS)
    add("--predictions", metavar="FILE", help="score another model on the same rows, from the same labels")
    _columns(parser)


def _forecast(parser: Parser) -> None:
    add = parser.add_argument
    add("predictions", help=PREDICTIONS)
    add("--budget", action="append", type=int, metavar="N", help="repeat for more (default: 30 to 2,000)")
    add("--metric", help=METRICS)
    add("--bounds", **BOUNDS)
    add("--level", type=float, default=0.95, help="of the interval (default: 0.95)")
    add("--expected", type=float, metavar="X",
        help="roughly what the metric will be (default: as the model claims)")
    add("--correlation", type=float, metavar="X", help="of the ratings with the best proxy (default: 0.6)")
    add("--plot", default="forecast.png", metavar="FILE",
        help="where to save the plot (default: forecast.png)")
    add("--json", action="store_true", help="print JSON, with the keys budgets and widths")
    _columns(parser)
