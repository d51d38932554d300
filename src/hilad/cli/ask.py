"""`hilad next` and `explain`: show rows, and why they stand out."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hilad.cli.add import tell_waiting
from hilad.cli.options import Json, SessionFile
from hilad.cli.output import chance, command, counted, print_json, print_table, say
from hilad.cli.steering import RuleNumber, WhereText, chosen

if TYPE_CHECKING:
    from hilad.review.cards import Card
    from hilad.review.cells import ListedRow
    from hilad.session import Session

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
    where: WhereText = None,
    rule: RuleNumber = None,
    as_json: Json = False,
) -> None:
    """Show the most suspicious unlabelled rows, and why. Asking changes nothing.

    Example: hilad next claims.hilad -n 3
    """
    from hilad.session import Session

    with Session.open(path) as session:
        stated = chosen(session, where, rule)
        cards = _cards(session, session.next(count, query=query, where=stated))
        if as_json:
            print_json([record for _, record in cards])
        elif cards:
            for card, record in cards:
                _show(card, record["score"], path)
                say("")
            first, _ = cards[0]
            answer = f"{command('label', path, first.id)} anomaly"
            say(f"Answer with:  {answer}{' --episode' * bool(first.series)}   (or nominal)")
        else:
            left = "No row that meets the condition is left" if stated else "No row is left"
            say(f"{left} to review." if session.held else "No row to review yet.")
            tell_waiting(session, path)


def explain(
    path: SessionFile,
    row: Annotated[int, typer.Argument(metavar="ID", help="The row's id.")],
    reason: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="List the rows that this reason was counted from."),
    ] = None,
    offset: Annotated[
        int, typer.Option(metavar="N", min=0, help="With --reason: pass over so many of them.")
    ] = 0,
    as_json: Json = False,
) -> None:
    """Show one row, why it stands out, and the labelled rows most like it.

    Example: hilad explain claims.hilad 4021
    """
    from hilad.session import Session

    if offset and reason is None:
        raise typer.BadParameter("it goes with --reason", param_hint="--offset")
    with Session.open(path) as session:
        if reason is not None:
            _list_counted(session, row, reason, offset, as_json)
            return
        [(card, record)] = _cards(session, [row])
        if as_json:
            print_json(record)
        else:
            _show(card, record["score"], path)


def _cards(session: "Session", ids: list[int]) -> list[tuple["Card", dict[str, Any]]]:
    """Each row's card, and the same with typed values, for a program."""
    from hilad.review.cards import CardMaker
    from hilad.review.series import episode_ends

    if not ids:
        return []
    derived, maker = session.derived_rows(ids), CardMaker(session, None)
    cards = []
    for position, (row, score) in enumerate(zip(ids, session.score(derived), strict=True)):
        explanation = session.explain(row)
        card, why = maker.explained(explanation), explanation.to_dict()
        for reason in why["reasons"]:
            del reason["distribution"]  # only the page and the terminal draw it
        verdict, ends = card.standing and card.standing.verdict, episode_ends(session, row)
        record = {"id": row, "score": score, "verdict": verdict, "row": derived.given.row(position)}
        episode = ends and {"ids": session.episode(row)} | ends._asdict()
        record |= {"probability": card.probability}
        cards.append((card, record | why | {"copies": card.copies.count, "episode": episode}))
    return cards


def _show(card: "Card", score: float, path: Path) -> None:
    verdict = f", labelled {card.standing.verdict}" if card.standing else ""
    verdict += "" if card.probability is None else f", {chance(card.probability)} likely"
    say(f"Row {card.id}{f' ({card.key})' if card.key else ''}, score {score:.4g}{verdict}")
    say(
        *([f"  {card.why}"] if card.why else (f"  {n}. {r}" for n, r in enumerate(card.reasons, 1)))
    )
    if card.reasons:
        say(f"  The rows counted:  {command('explain', path, card.id)} --reason 1")
    for cell in card.columns:
        if cell.value and cell.words:
            terms = (cell.value[slice(*span)] for span in cell.words)
            say(f"  Telling words in {cell.name}: {', '.join(terms)}")
    if card.similar:
        alike = (f"{row.id} ({row.verdict})" for row in card.similar)
        say(f"  Most like the labelled rows {', '.join(alike)}.")
    if card.copies.count:
        copies = counted(card.copies.count, "exact copy", "exact copies")
        say(f"  It has {copies}; label --copies answers for all.")
    if (plot := card.series) and (count := plot.last - plot.first + 1) > 1:
        ends = " to ".join(f"{plot.ids[at]} ({plot.moments[at]})" for at in (plot.first, plot.last))
        ends = f"from row {ends}; label --episode answers for all"
        say(f"  Its episode has {count:,} readings, {ends}.")
    if (entity := card.entity) and entity.total > 1:
        say("", f"  Same {entity.column} {entity.value}: {entity.extent}")
        _print_rows(entity.columns, entity.rows)
    say("")
    cells = card.columns[:MOST_CELLS_SHOWN]
    print_table(
        ["  column", "typical", "value"], ([f"  {c.name}", c.typical, c.value] for c in cells)
    )
    if more := len(card.columns) - len(cells):
        say(f"  and {counted(more, 'more column')}; --json gives all")


def _print_rows(columns: list[str], rows: list["ListedRow"]) -> None:
    print_table(["  row", "verdict", *columns], ([f"  {r.id}", r.verdict, *r.cells] for r in rows))


def _list_counted(session: "Session", row: int, reason: int, offset: int, as_json: bool) -> None:
    from hilad.review.counted import counted_rows

    page = counted_rows(session, row, reason - 1, offset)
    if as_json:
        print_json(asdict(page))
        return
    say(session.explain(row).reasons[reason - 1])
    _print_rows(page.columns or [], page.rows)
    if (shown := offset + len(page.rows)) < page.total:
        say(f"  and {counted(page.total - shown, 'more row')}; --offset {shown} goes on")
