"""`hilad next` and `explain`: show rows, and why they stand out."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from hilad.cli.add import tell_waiting
from hilad.cli.options import Json, SessionFile
from hilad.cli.output import command, counted, print_json, print_table, say
from hilad.verdicts import word

if TYPE_CHECKING:
    from hilad.session import Session
    from hilad.table import Schema

MOST_CELLS_SHOWN = 40


def next_(
    path: SessionFile,
    count: Annotated[
        int, typer.Option("--count", "-n", metavar="N", min=1, help="How many rows.")
    ] = 1,
    query: Annotated[
        str | None,
        typer.Option(metavar="STRATEGY", help="How several are chosen. Default: the session's."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Show the most suspicious unlabelled rows, and why. Asking changes nothing.

    Example: hilad next claims.hilad -n 3
    """
    from hilad.session import Session

    with Session.open(path) as session:
        cards = _cards(session, session.next(count, query=query))
        if as_json:
            print_json(cards)
        elif cards:
            for card in cards:
                _show(card, session.schema)
                say("")
            answer = f"{command('label', path, cards[0]['id'])} anomaly"
            say(f"Answer with:  {answer}{' --episode' * bool(cards[0]['episode'])}   (or nominal)")
        else:
            say("No row is left to review." if len(session.ids) else "No row to review yet.")
            tell_waiting(session, path)


def explain(
    path: SessionFile,
    row: Annotated[int, typer.Argument(metavar="ID", help="The row's id.")],
    as_json: Json = False,
) -> None:
    """Show one row, why it stands out, and the labelled rows most like it.

    Example: hilad explain claims.hilad 4021
    """
    from hilad.session import Session

    with Session.open(path) as session:
        [card] = _cards(session, [row])
        if as_json:
            print_json(card)
        else:
            _show(card, session.schema)


def _cards(session: "Session", ids: list[int]) -> list[dict[str, Any]]:
    from hilad.review.series import episode_ends

    if not ids:
        return []
    derived, verdicts = session.derived_rows(ids), {v.id: word(v.anomaly) for v in session.labels}
    table, cards = derived.given, []
    for position, (row, score) in enumerate(zip(ids, session.score(derived), strict=True)):
        why = session.explain(row).to_dict()
        for reason in why["reasons"]:
            del reason["distribution"]  # only the page draws it
        card = {"id": row, "score": score, "verdict": verdicts.get(row), "row": table.row(position)}
        ends = episode_ends(session, row)
        episode = ends and {"ids": session.episode(row)} | ends._asdict()
        cards.append(card | why | {"copies": len(session.copies(row)), "episode": episode})
    return cards


def _show(card: dict[str, Any], schema: "Schema") -> None:
    from hilad.review.cells import excerpt

    verdict = f", labelled {card['verdict']}" if card["verdict"] else ""
    say(f"Row {card['id']}, score {card['score']:.4g}{verdict}")
    for reason in card["reasons"]:
        say(f"  * {reason['text']}")
    for name, terms in card["terms"].items():
        say(f"  Telling words in {name}: {', '.join(terms)}")
    if card["similar"]:
        alike = (f"{row['id']} ({word(row['anomaly'])})" for row in card["similar"])
        say(f"  Most like the labelled rows {', '.join(alike)}.")
    if card["copies"]:
        copies = counted(card["copies"], "exact copy", "exact copies")
        say(f"  It has {copies}; label --copies answers for all.")
    if (episode := card["episode"]) and (count := len(episode["ids"])) > 1:
        ends = (
            f"row {episode['first']} ({episode['start']}) to {episode['last']} ({episode['end']})"
        )
        say(f"  Its episode has {count:,} readings, from {ends}; label --episode answers for all.")
    cells = [(n, v if schema[n].kind != "vector" else excerpt(v)) for n, v in card["row"].items()]
    say("")
    print_table(["  column", "value"], ([f"  {n}", v] for n, v in cells[:MOST_CELLS_SHOWN]))
    if len(cells) > MOST_CELLS_SHOWN:
        say(f"  and {counted(len(cells) - MOST_CELLS_SHOWN, 'more column')}; --json gives all")
