"""Arguments and flags that several commands share."""

import inspect
import os
import re
import sys
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hilad.cli.output import command
from hilad.errors import InputError, SettingsError

if TYPE_CHECKING:
    from hilad.review.opening import Data

Command = Callable[..., None]
Given = dict[str, Any]  # keyword arguments, for the flags that the user typed

FORMATS = "CSV, TSV, Parquet, JSON Lines, xlsx, a database, a Delta table or s3://…."
RUNNING = "Running and output"
KEY_HELP = "A column that names each record: a known one is left out, a changed one replaces it."


def not_data(path: Path) -> Path:
    from hilad.review.opening import names_a_session, session_path

    if re.match(r"[\w+]{2,}:/", str(path)):  # unquoted, as it may hold a password
        raise InputError("a URL is no session file; name the session first")
    if names_a_session(path) or not path.is_file():
        return path
    if session_path(path).is_file():
        raise InputError(f"{path} is no session file; did you mean {session_path(path)}?")
    raise InputError(f"{path} is no session file; make one with: {command('start', path)}")


Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
SessionFile = Annotated[
    Path,
    typer.Argument(
        metavar="SESSION", help="A session file, as `hilad start` makes it.", callback=not_data
    ),
]
Who = Annotated[
    str | None, typer.Option(metavar="NAME", help="Who answers. Default: your login name.")
]


Note = Annotated[str | None, typer.Option(metavar="TEXT", help="A note to keep with the verdict.")]
Tag = Annotated[str | None, typer.Option(metavar="KIND", help="The kind of anomaly.")]


def flag(name: str, metavar: str, help: str, panel: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel=panel)


Scheduler = Annotated[
    str | None, flag("--scheduler", "ADDRESS", "Run on the workers of a Dask scheduler.", RUNNING)
]
Dialect = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="duckdb, sqlite or postgres. Without it, DuckDB and SQLite both run the query.",
    ),
]


def _probability(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise typer.BadParameter(f"a probability is from 0 to 1, such as 0.8, not {value:g}")
    return value


MinProbability = Annotated[
    float | None,
    typer.Option(
        metavar="P", callback=_probability, help="Alert on the rows with at least this probability."
    ),
]


def cluster_at(scheduler: str | None) -> AbstractContextManager[Executor | None]:
    from hilad.cluster import connect

    return nullcontext() if scheduler is None else connect(scheduler)


def _optional(panel: str, kind: Any, name: str, metavar: str, help: str) -> Any:
    return Annotated[kind | None, flag(name, metavar, help, panel)]


_in_database = partial(_optional, "In a database", str)
_reading = partial(_optional, "How the table is read")
_setting = partial(_optional, "Settings of a new session")
_labels = partial(_optional, "Labels to import")


def gathered(
    target: str, finish: Callable[[Given], Given] = dict, **flags: Any
) -> Callable[[Command], Command]:
    """A decorator that turns a command's parameter `target` into these flags."""

    def decorate(function: Command) -> Command:
        @wraps(function)
        def run(**values: Any) -> None:
            typed = {name: values.pop(name) for name in flags}
            given = {name: value for name, value in typed.items() if value not in (None, [])}
            function(**values, **{target: finish(given)})

        kind = inspect.Parameter.KEYWORD_ONLY
        own = inspect.signature(function).parameters.values()
        parameters = [p.replace(kind=kind) for p in own if p.name != target]
        parameters += [
            inspect.Parameter(name, kind, default=None, annotation=annotation)
            for name, annotation in flags.items()
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in parameters}
        return run

    return decorate


def data_at(text: str, **database: str) -> "Data":
    """A path, an address without its secrets, or a database with the flags that name its table."""
    from hilad.io.addresses import is_url
    from hilad.io.databases import Database
    from hilad.io.registry import place_of
    from hilad.review.opening import names_a_session

    if database or ("password=" in text and not (is_url(text) or os.path.lexists(text))):
        return Database(text, **database)
    if not is_url(text) and names_a_session(Path(text)):
        return Path(text)
    place = place_of(text)
    return Path(place) if isinstance(place, str | os.PathLike) else place


# Gives a command `database`, which fits `data_at(text, **database)`.
with_database = gathered(
    "database",
    table=_in_database("--table", "NAME", "The table or view to read."),
    sql=_in_database("--sql", "QUERY", "A SELECT, in place of --table."),
    by=_in_database("--by", "COLUMN", "The column that orders the rows. Default: the primary key."),
)


def check_no_table(database: Given) -> None:
    for name in database:
        raise SettingsError(f"--{name} is for a database; name one, or leave that out")


def with_data(function: Command) -> Command:
    """A decorator that lets a command's argument `data` be a URL or a database too."""

    @wraps(function)
    def run(data: str | None, database: Given, **values: Any) -> None:
        if data is None:
            check_no_table(database)
        function(data=None if data is None else data_at(data, **database), **values)

    own = dict(inspect.signature(function).parameters)
    as_text = Annotated[(str | None, *own["data"].annotation.__metadata__)]
    own["data"] = own["data"].replace(annotation=as_text)  # a Path would spoil the //
    run.__signature__ = inspect.Signature(list(own.values()))  # type: ignore[attr-defined]
    return with_database(run)


def column_kinds(texts: list[str]) -> dict[str, str]:
    pairs = [text.rpartition("=") for text in texts]
    for _, sign, kind in pairs:
        if not sign:
            raise SettingsError(f"--type takes COLUMN=KIND, as in --type {kind}=category")
    return {column: kind for column, _, kind in pairs}


def _with_types(given: Given) -> Given:
    return given | {"types": column_kinds(given["types"])} if "types" in given else given


def find_own_learners(*methods: str) -> None:
    """Let `module:Class` name a file in this folder, as `python -m` would."""
    if any(":" in method for method in methods):
        sys.path.insert(0, str(Path.cwd()))


def _with_learner(given: Given) -> Given:
    find_own_learners(given.get("method", ""))
    return given


_FILE_FLAGS = {
    "encoding": _reading(str, "--encoding", "NAME", "For text that is not UTF-8, such as cp1252."),
    "delimiter": _reading(str, "--delimiter", "CHAR", "The character between cells, or tab."),
    "sheet": _reading(str, "--sheet", "NAME", "The sheet of a workbook."),
    "header_row": _reading(int, "--header-row", "N", "The row of names, from 1; 0 for none."),
    "keep_totals": _reading(bool, "--keep-totals", "", "Read totals and footers as rows."),
}

# Gives a command `reading`, which fits `ReadOptions(**reading)` and `Session(**reading)`.
with_reading = gathered(
    "reading",
    _with_types,
    ignore=_reading(
        list[str], "--ignore", "COLUMN", "Show a column but do not learn from it. Repeats."
    ),
    types=_reading(
        list[str],
        "--type",
        "COLUMN=KIND",
        "Read a column as number, category, boolean, time, id, text or vector. Repeats.",
    ),
    decimal=_reading(str, "--decimal", "MARK", "The decimal mark: . or ,"),
    date_order=_reading(str, "--date-order", "ORDER", "dmy, mdy or ymd, for 01/02/03."),
    **_FILE_FLAGS,
)

# The same for a later file, whose columns have their kinds already.
with_file_reading = gathered("reading", **_FILE_FLAGS)

# Gives a command `settings`, which fits `Session(**settings)`.
with_settings = gathered(
    "settings",
    _with_learner,
    method=_setting(str, "--method", "NAME", "bayes (default), hilad, online or unsupervised."),
    seed=_setting(int, "--seed", "N", "The random seed. Default: 0."),
    ensemble=_setting(str, "--ensemble", "NAME", "What the hilad method weighs. Default: iforest."),
    query=_setting(str, "--query", "STRATEGY", "How a batch of rows is chosen. Default: top."),
    window=_setting(int, "--window", "K", "Make a stream, with K rows to a window."),
    retain=_setting(
        str, "--retain", "WHICH", "The rows that a stream keeps: anomalous (default) or newest."
    ),
    drift=_setting(
        str, "--drift", "POLICY", "The trees that a stream replaces: kl (default), fixed or none."
    ),
    key=_setting(list[str], "--key", "COLUMN", f"{KEY_HELP} Repeats."),
    entity=_setting(
        list[str], "--entity", "COLUMN", "Names a card, machine or user. Repeats. Default: found."
    ),
    time=_setting(str, "--time", "COLUMN", "Says when a row happened. Default: found."),
    context=_setting(
        bool,
        "--context/--no-context",
        "",
        "Judge a row beside its history, as by default, or alone.",
    ),
    value=_setting(
        str, "--value", "COLUMN", "A column of amounts. The queue then goes by expected value."
    ),
    scan=_setting(
        bool,
        "--scan/--no-scan",
        "",
        "Leave the rows where they are. Default: for a lake, or a huge table.",
    ),
    candidates=_setting(int, "--candidates", "N", "The rows that a scan takes from each pass."),
    rescan=_setting(str, "--rescan", "WHEN", "A scan's later passes: auto (default) or manual."),
)


# Gives a command `labelling`, which fits `LabelColumns(**labelling)`.
with_labelling = gathered(
    "labelling",
    label_column=_labels(
        str, "--label-column", "COLUMN", "The column of verdicts. An empty cell is no label."
    ),
    id_column=_labels(
        str, "--id-column", "COLUMN", "The column that matches a file's labels to the rows."
    ),
    anomaly=_labels(list[str], "--anomaly", "VALUE", "What stands for an anomaly. Repeats."),
    nominal=_labels(list[str], "--nominal", "VALUE", "What stands for a nominal row. Repeats."),
    skip_unknown=_labels(bool, "--skip-unknown", "", "Pass over labels whose id names no row."),
)
