"""`hilad score`: rank rows by what a session has learned."""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hilad.cli.grids import Scheduler, workers
from hilad.cli.options import Given, Json, SessionFile, with_file_reading
from hilad.cli.output import counted, print_json, print_table, say, warn

if TYPE_CHECKING:
    from hilad.model.model import Scored

MOST_NOTES = 50
ROWS_ON_A_TERMINAL = 20
COLUMNS_ON_A_TERMINAL = 8


@with_file_reading
def score(
    path: SessionFile,
    reading: Given,
    data: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DATA]",
            help="A file, or a folder or glob of Parquet. Default: the session's rows.",
        ),
    ] = None,
    top: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only the N highest, highest first.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FILE", help="Write to .csv, .tsv or .parquet."),
    ] = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Score any number of rows without adding them. Higher is more anomalous. A pipe gets CSV.

    Example: hilad score claims.hilad next-week.csv --top 20

    Example: hilad score claims.hilad "archive/*.parquet" --out scored.parquet
    """
    from dataclasses import replace

    from hilad.exchange.destination import check_destination, guarded_by
    from hilad.exchange.export import is_parquet
    from hilad.exchange.scoring import as_tables, best, dataset_of, score_batches
    from hilad.io import write_table
    from hilad.session import Session

    on_terminal = not (out or as_json) and sys.stdout.isatty()
    with workers(1, scheduler) as executor, Session.open(path, executor=executor) as session:
        source = dataset_of(session, data)
        inputs = source.paths if source else [data] if data else []
        if out:
            check_destination(session, out, *inputs)
        options = replace(session.settings.reading, **reading)
        batches = score_batches(session, source or data, options)
        if source or data:
            batches = _with_notes(batches)
        if top or on_terminal:
            batches = best(batches, top or ROWS_ON_A_TERMINAL)
        if out:
            sizes: list[int] = []
            tables = as_tables(batches, source, is_parquet(out))
            write_table(_measured(tables, sizes), out, no_wider_than=guarded_by(session, *inputs))
            if as_json:
                print_json({"file": out, "rows": sum(sizes)})
            else:
                say(f"Wrote {counted(sum(sizes), 'row')} to {out}.")
        elif as_json:
            _print_cards(batches, whole=top is not None)
        elif on_terminal:
            _show(batches)
        else:
            write_table(as_tables(batches, source, typed=False), sys.stdout.buffer)


def _with_notes(batches: "Iterable[Scored]") -> "Iterator[Scored]":
    told: set[str] = set()
    for batch in batches:
        if len(told) < MOST_NOTES:
            for note in batch.table.notes_from(int(batch.ids[0]) if len(batch.ids) else 0):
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


def _print_cards(batches: "Iterable[Scored]", whole: bool) -> None:
    """One JSON list, written as the batches come."""
    opening = "["
    for ids, table, scores in (batch for batch in batches if len(batch.ids)):
        cards = [{"id": i, "score": s} for i, s in zip(ids.tolist(), scores.tolist(), strict=True)]
        if whole:
            cards = [card | {"row": table.row(at)} for at, card in enumerate(cards)]
        sys.stdout.write(opening + json.dumps(cards)[1:-1])
        opening = ", "
    print("[]" if opening == "[" else "]")


def _show(batches: "Iterable[Scored]") -> None:
    for ids, table, scores in batches:
        names = table.schema.names[:COLUMNS_ON_A_TERMINAL]
        rows = (
            [row, f"{scores[i]:.4g}", *map(table.row(i).get, names)] for i, row in enumerate(ids)
        )
        print_table(["row_id", "score", *names], rows, right=["row_id", "score"])
    say("", "--out FILE writes whole rows: all of them, or the --top N.")
