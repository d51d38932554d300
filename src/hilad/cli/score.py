"""`hilad score`: rank rows by what a session or a model has learned."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hilad.cli.options import (
    Given,
    Json,
    MinProbability,
    Scheduler,
    cluster_at,
    not_data,
    with_data,
    with_file_reading,
)
from hilad.cli.output import counted, print_json, print_table, say, warn
from hilad.cli.steering import LISTED_COLUMNS

if TYPE_CHECKING:
    from hilad.exchange.scoring import Notes
    from hilad.model.model import Model, Scored
    from hilad.review.opening import Data

MOST_NOTES = 50
ROWS_ON_A_TERMINAL = 20


@with_file_reading
@with_data
def score(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="MODEL|SESSION", help="A model, as `hilad export` writes it, or a session file."
        ),
    ],
    reading: Given,
    data: Annotated[
        "Data | None",
        typer.Argument(
            metavar="[DATA]",
            help="A file, a database or a lake. Default: the session's rows.",
        ),
    ] = None,
    top: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only the N highest, highest first.")
    ] = None,
    min_probability: MinProbability = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FILE", help="Write to .csv, .tsv, .xlsx or .parquet."),
    ] = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Score any number of rows without adding them. Higher is more anomalous. A pipe gets CSV.

    Example: hilad score claims.hilad next-week.csv --top 20

    Example: hilad score fraud.model "2025/*.parquet" --min-probability 0.5 --out alerts.xlsx
    """
    from hilad.exchange.destination import check_destination, guarded_by
    from hilad.exchange.scoring import Notes, as_tables, best, dataset_of, files_of
    from hilad.exchange.thresholds import Threshold
    from hilad.io.write import format_of, write_table
    from hilad.model.file import names_a_model
    from hilad.model.model import Model, Scored
    from hilad.session import Session

    on_terminal = not (out or as_json) and sys.stdout.isatty()
    with ExitStack() as stack:
        executor, session = stack.enter_context(cluster_at(scheduler)), None
        if not names_a_model(path):
            session = stack.enter_context(Session.open(not_data(path), executor=executor))
        source = dataset_of(session, data, executor)
        inputs = [path, *files_of(source, data)]
        if out:
            check_destination(session, out, *inputs)
        model = session.model(frozen=source is not None) if session else Model.load(path)
        if given := source or data:
            batches = model.batches(given, executor, replace(model.reading, **reading))
            batches = _with_notes(batches, Notes(model))
        else:
            assert session
            batches = iter([Scored(session.ids, session.table, session.scores())])
        threshold = None if min_probability is None else Threshold(model, min_probability)
        batches = threshold(batches) if threshold else batches
        if top or on_terminal:
            batches = best(batches, top or ROWS_ON_A_TERMINAL)
        if out:
            sizes: list[int] = []
            tables = _measured(as_tables(batches, model, source, format_of(out)), sizes)
            guards = guarded_by(session, *inputs)
            for remark in write_table(tables, out, bom=True, no_wider_than=guards):
                warn(remark)
            if as_json:
                print_json({"file": out, "rows": sum(sizes)})
            else:
                say(f"Wrote {counted(sum(sizes), 'row')} to {out}.")
        elif as_json:
            _print_cards(batches, model, whole=bool(top or threshold))
        elif on_terminal:
            _show(batches, model)
        else:
            write_table(as_tables(batches, model, source, "csv"), sys.stdout.buffer)
        if threshold:
            warn(threshold)


def _with_notes(batches: "Iterable[Scored]", notes: "Notes") -> "Iterator[Scored]":
    told: set[str] = set()
    for batch in batches:
        if len(told) < MOST_NOTES:
            for note in notes(batch.table, int(batch.ids[0]) if len(batch.ids) else 0):
                if note not in told:
                    told.add(note)
                    warn(note)
            if len(told) >= MOST_NOTES:
                warn("no more such notes are shown")
        yield batch


def _measured(tables: Iterable[Any], sizes: list[int]) -> Iterator[Any]:
    for table in tables:
        sizes.append(len(table))
        yield table


def _print_cards(batches: "Iterable[Scored]", model: "Model", whole: bool) -> None:
    """One JSON list, written as the batches come."""
    opening = "["
    for ids, table, scores in (batch for batch in batches if len(batch.ids)):
        rated = zip(ids.tolist(), scores.tolist(), model.calibrated(scores).tolist(), strict=True)
        cards = [{"id": row, "score": score, "probability": p} for row, score, p in rated]
        if whole:
            cards = [card | {"row": table.row(at)} for at, card in enumerate(cards)]
        sys.stdout.write(opening + json.dumps(cards)[1:-1])
        opening = ", "
    print("[]" if opening == "[" else "]")


def _show(batches: "Iterable[Scored]", model: "Model") -> None:
    ours = ["row_id", "score", "probability"]
    for ids, table, scores in batches:
        names, chances = table.schema.names[:LISTED_COLUMNS], model.calibrated(scores)
        rows = (
            [row, f"{scores[i]:.4g}", f"{chances[i]:.3f}", *(table.cell(i, n) for n in names)]
            for i, row in enumerate(ids)
        )
        print_table([*ours, *names], rows, right=ours)
    say("", "--out FILE writes whole rows: all of them, or the --top N.")
