"""The options that several commands share. Each is named after the keyword that it sets.

Nothing heavy is imported here, so that `--help` answers at once; tests keep the lists of choices
in step with the library's.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import click

from outshine.chem.recipe import FEATURES
from outshine.selectors.registry import METHODS

F = TypeVar("F", bound=Callable[..., Any])
# An option's names, and its settings for click.
Spec: TypeAlias = tuple[tuple[str, ...], dict[str, Any]]


class Option(click.Option):
    """An option that `--help` lists under its section."""

    def __init__(self, *names: Any, section: str, **settings: Any) -> None:
        super().__init__(*names, **settings)
        self.section = section


class Command(click.Command):
    """A command whose many options are listed in sections."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Refuse an option that is given twice, of which click would keep only the last."""
        given = Counter(self.make_parser(ctx).parse_args(list(args))[2])
        for parameter, count in given.items():
            if count > 1 and not parameter.multiple:
                names = " or ".join([*parameter.opts, *parameter.secondary_opts])
                raise click.UsageError(f"{names} is given {count} times. Give it once.", ctx)
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "section", "Help"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records, col_max=22)


def section(title: str, *options: Spec) -> Callable[[F], F]:
    """A decorator that adds the options, in this order."""

    def decorate(function: F) -> F:
        for names, settings in reversed(options):
            function = click.option(*names, cls=Option, section=title, **settings)(function)
        return function

    return decorate


def option(names: str, help: str, **settings: Any) -> Spec:
    return tuple(names.split()), {"help": help, **settings}


def _choice(names: str, *choices: str, help: str) -> Spec:
    kind = click.Choice(choices, case_sensitive=False)
    return option(names, help.format(", ".join(choices)), type=kind, metavar="NAME")


def _count(names: str, help: str, low: int = 1) -> Spec:
    return option(names, help, type=click.IntRange(low), metavar="N")


def _columns(names: str, help: str) -> Spec:
    return option(names, f"{help} Repeat for more.", multiple=True, metavar="COLUMN")


SHEET = option(
    "--sheet", "A workbook's sheet, by name or number. Default: the first table.", metavar="NAME"
)
ENCODING = option("--encoding", "A text file's encoding, if names look garbled.", metavar="NAME")

columns = section(
    "Target and columns",
    option(
        "--target",
        "The column to explain. Repeat for several.",
        required=True,
        multiple=True,
        metavar="COLUMN",
    ),
    option(
        "--event",
        "The target is a follow-up time, and this says who had the event: died, or status=2.",
        metavar="COLUMN",
    ),
    option(
        "--positive",
        "The class that effects and predictions refer to. Default: the evident or rarer one.",
        metavar="LABEL",
    ),
    _columns("--adjust", "Ask what matters beyond this column, such as age or batch."),
    option("--weight", "The column of row weights.", metavar="COLUMN"),
    option(
        "--family families",
        "Columns judged as one, by pattern: colour='colour_*'. Repeat for more.",
        multiple=True,
        metavar="NAME=PATTERN",
    ),
    _choice("--task", "auto", "regression", "classification", help="One of {}. Default: auto."),
    option(
        "--split",
        "How rows are divided for the score: 'scaffold', 'forward' or a train/test column.",
        metavar="HOW",
    ),
    _columns("--drop", "Leave a column out."),
    _columns("--keep", "Force a column in, whatever the checks and the method say."),
    _columns("--categorical", "Read a column's numbers as categories."),
    option(
        "--group",
        "The column that ties rows together (patient, batch), 'scaffold' or 'none'. "
        "Default: an evident one.",
        metavar="COLUMN",
    ),
    option(
        "--time",
        "The column that orders the rows in time, 'rows' or 'none'. Default: an evident one.",
        metavar="COLUMN",
    ),
)

reading = section(
    "Reading",
    SHEET,
    option("--na", "A word or number that means missing. Repeat for more.", multiple=True),
    option(
        "--decimal",
        "The decimal mark, '.' or ',', if no number shows it.",
        type=click.Choice([".", ","]),
        metavar="MARK",
    ),
    option("--day-first/--month-first", "How to read 01/02/2024.", default=None),
    option(
        "--keep-sentinels",
        "Take an evident sentinel, such as -999, as a number.",
        is_flag=True,
    ),
    ENCODING,
    option(
        "--transpose/--no-transpose",
        "Whether features are in rows. Default: if the sample sheet or the target shows it.",
        default=None,
    ),
    option("--target-file", "A sample sheet that holds the target.", metavar="TABLE"),
    option("--on", "The identifier to join it on. Default: an evident one.", metavar="COLUMN"),
)

molecules = section(
    "Molecules and spectra",
    option("--smiles", "Compute features from this column of SMILES.", metavar="COLUMN"),
    _choice("--features", *FEATURES, help="One of {}. Default: descriptors."),
    _count("--radius", "The radius of Morgan bits. Default: 2.", low=0),
    _count("--bits n_bits", "The number of Morgan bits. Default: 2048."),
    _choice("--salts", "strip", "keep", help="One of {}. Default: strip, to the main fragment."),
    option(
        "--spectra",
        "Preprocess spectra: snv, smooth, d1 or d2 (Savitzky–Golay), as in snv+d1:15.",
        metavar="STEPS",
    ),
)

METHOD_SETTINGS = (
    option("--fdr", "The false discovery rate. Default: 0.1 for shadow.", type=float, metavar="A"),
    option("--fwer", "Hold the chance of any false column instead.", type=float, metavar="A"),
    _choice("--importance", "gain", "permutation", "shap", help="For shadow methods: {}."),
    option(
        "--set settings",
        "A method's parameter, as in correlation.threshold=0.9. Repeat for more.",
        multiple=True,
        metavar="KEY=VALUE",
    ),
)

SCORE_SETTINGS = (
    _choice(
        "--model",
        *("auto", "forest", "linear", "pls", "boosting", "neighbours"),
        help="What is scored and stored: {}. Default: auto, the best of the next three.",
    ),
    option("--metric", "A scikit-learn scorer. Default: r2, roc_auc or c_index.", metavar="NAME"),
    _count("--folds cv", "Folds of cross-validation. Default: 5.", low=2),
    option("--held-out", "Score on this table instead of on folds.", metavar="TABLE"),
)

one_method = section(
    "Method",
    option(
        "--method",
        f"One of {', '.join(METHODS)}; or a chain such as variance,correlation,boruta. "
        "Default: shadow.",
        multiple=True,
        metavar="NAME",
    ),
    *METHOD_SETTINGS,
)

several_methods = section(
    "Methods",
    option(
        "--method methods",
        f"One of {', '.join(METHODS)}; or a chain, with commas. Repeat for each method. "
        "Default: shadow, boruta, univariate, mutual-information and lasso.",
        multiple=True,
        metavar="NAME",
    ),
    *METHOD_SETTINGS,
)

list_and_score = section(
    "Short list and score",
    option("--quick", "Skip both, and the model.", is_flag=True),
    _count("--size", "The short list's length. Default: the fewest that predict about as well."),
    *SCORE_SETTINGS,
    _count("--permutations", "Repeat everything on N shuffled targets, for a p-value.", low=0),
)

score = section("Score", *SCORE_SETTINGS)

JOBS = option("--jobs n_jobs", "Threads to use. Default: all cores.", type=int, metavar="N")

running = section(
    "Running",
    _count("--seed", "One seed gives one result. Default: 0.", low=0),
    JOBS,
    option("--scheduler", "Run on the Dask cluster at this address.", metavar="ADDRESS"),
)

OUT = option("--out", "Write the result and its report to this folder.", metavar="DIR")
JSON = option("--json as_json", "Print JSON instead of text.", is_flag=True)

output = section(
    "Output",
    OUT,
    JSON,
    _count("--top", "Columns to list. By default the strongest few."),
)

new_table = section(
    "Options",
    option("--out", "A .csv, .tsv (.gz too) or .parquet file.", required=True, metavar="FILE"),
    _columns("--keep", "Carry another column along, such as the target."),
    option("--smiles", "The column of SMILES, if it has another name here.", metavar="COLUMN"),
    option("--target-file", "The new rows' sample sheet, if it holds covariates.", metavar="TABLE"),
    SHEET,
    ENCODING,
    JOBS,
)
