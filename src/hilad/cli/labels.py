"""`hilad import`: bring labels into a session."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hilad.cli.options import (
    Given,
    Json,
    Note,
    SessionFile,
    Tag,
    Who,
    with_file_reading,
    with_labelling,
)
from hilad.cli.output import counted, print_json, say, warn

if TYPE_CHECKING:
    from hilad.exchange.labels import Imported

MOST_ROWS_NAMED = 20


@with_file_reading
@with_labelling
def import_(
    path: SessionFile,
    labelling: Given,
    reading: Given,
    source: Annotated[
        Path | None,
        typer.Argument(
            metavar="[LABELS]",
            help="A file of ids and verdicts. Without it, a column of the session's own rows.",
        ),
    ] = None,
    note: Note = None,
    tag: Tag = None,
    who: Who = None,
    as_json: Json = False,
) -> None:
    """Import labels from a file or a column: all of them, or on any error none.

    Example: hilad import claims.hilad audit.csv --id-column claim_id --label-column verdict
    """
    from hilad.exchange.labels import import_labels
    from hilad.session import Session

    with Session.open(path) as session:
        imported = import_labels(
            session, source, note=note, tag=tag, who=who, **labelling, **reading
        )
        if imported.label_column in (column.name for column in session.schema.learned):
            warn(
                f"this session also learns from column {imported.label_column}, which gives the "
                "verdicts away; start a new one with --label-column"
            )
    if as_json:
        print_json(imported.to_dict())
    else:
        say(import_summary(imported))


def import_summary(imported: "Imported") -> str:
    found = imported.to_dict()
    matched = f", matched by {imported.id_column}" if imported.id_column else ""
    parts = [
        f"Imported {counted(found['labels'], 'label')}",
        f"from column {imported.label_column}{matched}:",
        f"{counted(found['anomalies'], 'anomaly', 'anomalies')}, {found['nominals']:,} nominal.",
    ]
    remarks = {
        "With a note or tag": found["remarks"],
        "Already so labelled": imported.unchanged,
        "Verdicts changed": imported.changed,
        "Cells with another value, passed over": imported.passed_over,
        "Labels for no row here, passed over": imported.unknown,
    }
    parts += [f"{what}: {count:,}." for what, count in remarks.items() if count]
    if rows := imported.outdated:
        parts.append(f"The session's newer verdict stands for {_named(rows)}.")
    if rows := imported.disagreements:
        parts.append(f"Reviewers disagree on {_named(rows)}; see hilad disagreements.")
    return " ".join(parts)


def _named(rows: tuple[int, ...]) -> str:
    more = f" and {len(rows) - MOST_ROWS_NAMED:,} more" * (len(rows) > MOST_ROWS_NAMED)
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:MOST_ROWS_NAMED]))}{more}"
