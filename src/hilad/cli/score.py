"""`hilad score`: rank rows by what a session has learned."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hilad.cli.options import Given, Json, SessionFile, with_file_reading
from hilad.cli.output import counted, print_json, print_table, say, warn

ROWS_ON_A_TERMINAL = 20
COLUMNS_ON_A_TERMINAL = 8


@with_file_reading
def score(
    path: SessionFile,
    reading: Given,
    data: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DATA]", help="Other rows to score. Without it, the session's own."
        ),
    ] = None,
    top: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only the N highest, highest first.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FILE", help="Write to .csv, .tsv or .parquet."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Score rows without adding them. Higher is more anomalous. A pipe gets CSV.

    Example: hilad score claims.hilad next-week.csv --top 20
    """
    from dataclasses import replace

    import numpy as np

    from hilad import compute
    from hilad.session import Session
    from hilad.table import arrow, read_table, write_table
    from hilad.workflow.export import beside, check_destination, is_parquet

    on_terminal = not (out or as_json) and sys.stdout.isatty()
    with Session.open(path) as session:
        if out:
            check_destination(session, out, *[data] if data else [])
        if data:
            table = read_table(data, replace(session.settings.reading, **reading), session.schema)
            ids, scores = np.arange(len(table)), session.score(table)
            for note in table.notes:
                warn(note)
        else:
            table, ids, scores = session.table, session.ids, session.scores()
    if top or on_terminal:
        best = compute.top(scores, top or ROWS_ON_A_TERMINAL)
        table, ids, scores = table.take(best), ids[best], scores[best]
    ours = {"row_id": arrow.from_numpy(ids), "score": arrow.from_numpy(scores)}
    if out:
        write_table(beside(ours, table, is_parquet(out)), out)
        if as_json:
            print_json({"file": out, "rows": len(ids)})
        else:
            say(f"Wrote {counted(len(ids), 'row')} to {out}.")
    elif as_json:
        cards = [
            {"id": row, "score": s} for row, s in zip(ids.tolist(), scores.tolist(), strict=True)
        ]
        print_json([card | {"row": table.row(i)} for i, card in enumerate(cards)] if top else cards)
    elif on_terminal:
        names = table.schema.names[:COLUMNS_ON_A_TERMINAL]
        rows = (
            [row, f"{scores[i]:.4g}", *map(table.row(i).get, names)] for i, row in enumerate(ids)
        )
        print_table(["row_id", "score", *names], rows, right=["row_id", "score"])
        say("", "--out FILE writes whole rows: all of them, or the --top N.")
    else:
        write_table(beside(ours, table, typed=False), sys.stdout.buffer)
