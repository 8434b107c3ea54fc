"""The commands, and the exit status that each outcome gives."""

import gc
import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NoReturn

import click

from outshine.cli import options
from outshine.cli.options import Command, option, section
from outshine.cli.process import leave_at_once, perform, say
from outshine.core.errors import InputError
from outshine.core.version import __version__

FAILED, BAD_INPUT, INTERRUPTED, BROKEN_PIPE = 1, 2, 130, 141
OBJECTS_PER_COLLECTION = 100_000


class Job(Command):
    """A command that the function of its name in `commands` carries out."""

    def invoke(self, ctx: click.Context) -> None:
        """Pass on only what was typed, so that the defaults are the library's."""
        default = click.core.ParameterSource.DEFAULT
        typed = {k: v for k, v in ctx.params.items() if ctx.get_parameter_source(k) is not default}
        for parameter in self.params:
            if typed.get(str(parameter.name)) in ("", ("",)) and parameter.name != "na":
                raise click.BadParameter("it is empty.", ctx, parameter)

        def work() -> Any:
            from outshine.io.checksums import checksum_begun

            with ExitStack() as stack:
                if self.name in ("select", "compare"):  # while the imports leave a core idle
                    stack.enter_context(checksum_begun(typed["table"], typed.get("n_jobs", -1)))
                from outshine.cli import commands  # seconds of imports, which --help does without

                return getattr(commands, str(self.name))(ctx.obj, **typed)

        try:
            perform(work)
        except BrokenPipeError:
            ctx.exit(BROKEN_PIPE)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(
    __version__, "--version", prog_name="outshine", message="%(prog)s %(version)s"
)
def outshine() -> None:
    """Find the columns of a table that matter, with a real error rate and an honest score.

    Tables are CSV or TSV (gzipped too), Excel or Parquet. To see it work: outshine demo
    """


@outshine.command(cls=Job)
@section("Output", options.OUT)
def demo() -> None:
    """Select on a built-in table with decoy columns.

    Adds shuffled decoys to scikit-learn's breast cancer table, selects, and counts the decoys
    that got through.
    """


@outshine.command(cls=Job)
@click.argument("table")
@options.columns
@options.one_method
@options.list_and_score
@options.output
@options.reading
@options.molecules
@options.running
def select() -> None:
    """Find the drivers, the columns that matter, a short list and an honest score.

    \b
    outshine select data.csv --target price --out result
    """


@outshine.command(cls=Job)
@click.argument("folder", metavar="DIR")
@click.argument("table")
@section(
    "Columns",
    option("--shortlist", "Keep the short list, not every selected column.", is_flag=True),
)
@options.new_table
def apply() -> None:
    """Cut a new table down to the columns selected in DIR.

    Columns are matched by name. Identifiers come along, every row and value stays as it was, and
    descriptors are computed again from SMILES.

    \b
    outshine apply result new.csv --out cut.csv
    """


@outshine.command(cls=Job)
@click.argument("folder", metavar="DIR")
@click.argument("table")
@options.new_table
def predict() -> None:
    """Predict a new table's rows with the model stored in DIR.

    Each row gets a prediction, and whether it resembles the rows that the model learnt from.

    \b
    outshine predict result new.csv --out predicted.csv
    """


@outshine.command(cls=Job)
@click.argument("table")
@options.columns
@options.several_methods
@options.score
@options.output
@options.reading
@options.molecules
@options.running
def compare() -> None:
    """Run several methods on identical folds.

    \b
    outshine compare data.csv --target price --method shadow --method lasso
    """


@outshine.command(cls=Job)
@click.argument("table")
@options.columns
@section("Output", options.JSON)
@options.reading
@options.molecules
def check() -> None:
    """Look a table over for identifiers, leaks, groups and time order.

    \b
    outshine check data.csv --target price
    """


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    command = shlex.join(["outshine", *arguments])
    try:
        return outshine.main(arguments, "outshine", standalone_mode=False, obj=command) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return BAD_INPUT
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else "outshine"
        say(f"Error: {error.format_message()} See '{path} --help'.")
        return BAD_INPUT
    except InputError as error:
        say(f"Error: {' '.join(str(error).splitlines())}")
        return BAD_INPUT
    except MemoryError:
        say("Error: Out of memory. Use fewer --jobs, --quick, or a part of the table.")
        return FAILED
    except (click.Abort, KeyboardInterrupt):
        return INTERRUPTED


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    # After Ctrl-C, joblib's helper process tidies up, and would warn that it had to.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    # Imports make a million objects that live to the end. Searching them for cycles, on the way
    # and at exit, would take most of a second.
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    status = run(sys.argv[1:])
    gc.freeze()
    if status == INTERRUPTED:
        say("Interrupted.")
        leave_at_once(status)
    sys.exit(status)
