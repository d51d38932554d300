"""The list of commands, and the one place where errors become a line on standard error."""

import gc
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from hilad.cli.add import add, flush
from hilad.cli.ask import explain, next_
from hilad.cli.audit import audit
from hilad.cli.columns import columns
from hilad.cli.evaluate import evaluate
from hilad.cli.export import export
from hilad.cli.find import find
from hilad.cli.labels import import_
from hilad.cli.output import warn
from hilad.cli.report import report
from hilad.cli.reproduce import reproduce
from hilad.cli.rescan import rescan
from hilad.cli.review import review
from hilad.cli.rules import rules
from hilad.cli.score import score
from hilad.cli.start import start
from hilad.cli.status import status
from hilad.cli.team import disagreements, invite, revoke, settle, team
from hilad.cli.tell import label, redo, skip, undo
from hilad.cli.watch import watch
from hilad.errors import HiladError


def _fail(message: object, status: int = 1) -> NoReturn:
    warn(message)
    raise typer.Exit(status)


@contextmanager
def _errors_in_one_line() -> Iterator[None]:
    try:
        yield
        sys.stdout.flush()
    except HiladError as error:
        _fail(error)
    except typer.TyperException as error:
        path = getattr(getattr(error, "ctx", None), "command_path", "hilad")
        problem = " ".join(error.format_message().split()).rstrip(".")
        mend = "" if problem.endswith("?") else f"; see {path} --help"
        _fail(f"{problem[:1].lower()}{problem[1:]}{mend}", error.exit_code)
    except BrokenPipeError:
        raise  # the reader has seen enough, and Typer ends quietly
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error)
    except MemoryError:
        _fail("out of memory; scan the table as Parquet, or stream it with --window")


class _Switches:
    def get_params(self, ctx: Any) -> list[Any]:
        parameters: list[Any] = super().get_params(ctx)  # type: ignore[misc]
        for parameter in parameters:
            if getattr(parameter, "is_flag", False):
                parameter.metavar = ""  # Typer's <bool> reads as if a switch took a value
        return parameters


class Command(_Switches, TyperCommand):
    pass


class Commands(_Switches, TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _errors_in_one_line():
            return super().parse_args(ctx, args or ["--help"])

    def invoke(self, ctx: Any) -> Any:
        with _errors_in_one_line():
            return super().invoke(ctx)


app = typer.Typer(
    cls=Commands,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"hilad {version('hilad')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find anomalies with a person in the loop.

    Example: hilad review claims.csv
    """


def _register(panel: str, *commands: Callable[..., None]) -> None:
    for command in commands:
        app.command(command.__name__.rstrip("_"), cls=Command, rich_help_panel=panel)(command)


_register("Review", review, watch)
_register(
    "Step by step",
    start,
    next_,
    find,
    explain,
    label,
    skip,
    undo,
    add,
    flush,
    import_,
    rescan,
    columns,
)
_register("Results", status, audit, rules, score, export, report)
_register("Team", invite, revoke, team, disagreements, settle, redo)
_register("Research", evaluate, reproduce)


def main() -> None:
    gc.set_threshold(700, 10, 100)  # full collections during the imports would find nothing
    # A service may be started with these closed.
    sys.stdin = sys.stdin or Path(os.devnull).open()  # noqa: SIM115
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="hilad")
    finally:
        gc.freeze()  # Python's last collection takes a tenth of a short command's time
        try:
            sys.stdout.flush()
        except OSError:  # told already; without this, Python would tell it again on its way out
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
