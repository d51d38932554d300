"""`hilad invite`, `revoke`, `team`, `disagreements` and `settle`: a review that several share."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from hilad.cli.options import Json, Note, SessionFile, Tag, Who
from hilad.cli.output import command, counted, print_json, print_table, say
from hilad.cli.tell import acknowledge, listed
from hilad.verdicts import word

if TYPE_CHECKING:
    from hilad.session import Verdict

Name = Annotated[str, typer.Argument(metavar="NAME", help="The name that signs their verdicts.")]


def invite(
    path: SessionFile,
    name: Name,
    url: Annotated[
        str | None,
        typer.Option(
            "--url", metavar="URL", help="The review's address. Default: where it was last served."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Make a reviewer's personal link. It is shown once, and replaces any that they had.

    Example: hilad invite claims.hilad night-shift
    """
    from hilad.session import Session
    from hilad.session.answers import as_name
    from hilad.session.invitations import link, origin_of

    with Session.open(path) as session:
        invitations = session.team.invitations
        name, origin = as_name(name), origin_of(url) if url else invitations.address
        again, token = name in invitations.all(), invitations.issue(name)
    address = link(origin or "", token)
    if as_json:
        print_json({"who": name, "token": token, "link": origin and address})
        return
    where = "" if origin else ", after the address that hilad review prints"
    say(
        f"The link for {name}{where}:",
        f"  {address}",
        f"Whoever has it can read the table and answer as {name}, so send it privately.",
        *["Their earlier link no longer works."] * again,
    )


def revoke(path: SessionFile, name: Name) -> None:
    """End a reviewer's link at once, on every server. Their verdicts stay.

    Example: hilad revoke claims.hilad night-shift
    """
    from hilad.session import Session

    with Session.open(path) as session:
        session.team.invitations.revoke(name)
    say(f"The link for {name} no longer works.")


def team(
    path: SessionFile,
    second_review: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help="Send this share of the answers, from 0 to 1, to another reviewer too.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Show the reviewers, their open rows and how well they agree.

    Example: hilad team claims.hilad --second-review 0.1
    """
    from hilad.session import Session

    with Session.open(path) as session:
        ours = session.team
        if second_review is not None:
            ours.second_review = second_review
        reviewers, agreement = ours.reviewers(), ours.agreement()
        share, awaiting = ours.second_review, len(ours.awaiting_second())
        disputed = len(ours.disagreements())
    if as_json:
        facts = {"second_review": share, "awaiting_second": awaiting, "disagreements": disputed}
        agreed = agreement and agreement.to_dict()
        print_json({"reviewers": [r._asdict() for r in reviewers], "agreement": agreed} | facts)
        return
    if reviewers:
        header = "reviewer", "answers", "rows open", "invited"
        print_table(header, reviewers, right=header[1:3])
    else:
        say(f"Nobody has answered yet. To invite someone:  {command('invite', path, 'NAME')}")
    if share:
        say(f"Second review: {100 * share:g}% of answers. Awaiting one: {awaiting:,}.")
    if agreement:
        say(agreement)
    if disputed:
        say(f"{counted(disputed, 'disagreement')} to settle:  {command('disagreements', path)}")


def disagreements(path: SessionFile, as_json: Json = False) -> None:
    """List the rows on which reviewers disagree.

    Example: hilad disagreements claims.hilad
    """
    from hilad.session import Session

    with Session.open(path) as session:
        found = session.team.disagreements()
    if as_json:
        each = [{"ids": d.ids, "verdicts": list(map(_facts, d.verdicts))} for d in found]
        print_json({"disagreements": each})
    elif found:
        lines = [
            [
                (each.id if len(each.ids) == 1 else f"{each.id} +{len(each.ids) - 1:,}", "")[
                    at > 0
                ],
                word(verdict.anomaly) + " *" * (verdict is each.verdicts[-1]),
                *(verdict.who, verdict.at, verdict.tag, verdict.note),
            ]
            for each in found
            for at, verdict in enumerate(each.verdicts)
        ]
        print_table(("row", "verdict", "by", "at", "tag", "note"), lines)
        settling = command("settle", path, found[0].id, "VERDICT")
        say(f"The model learns from those marked * until you settle them:  {settling}")
    else:
        say("No reviewers disagree.")


def _facts(verdict: "Verdict") -> dict[str, Any]:
    names = "who", "at", "note", "tag", "blind"
    return {"verdict": word(verdict.anomaly)} | {name: getattr(verdict, name) for name in names}


def settle(
    path: SessionFile,
    row: Annotated[int, typer.Argument(metavar="ID", help="As `hilad disagreements` gives it.")],
    verdict: Annotated[str, typer.Argument(metavar="anomaly|nominal")],
    note: Note = None,
    tag: Tag = None,
    who: Who = None,
    as_json: Json = False,
) -> None:
    """Close a disagreement with a verdict. The earlier ones stay in the row's history.

    Example: hilad settle claims.hilad 4021 anomaly --note "the garage confirmed it"
    """
    from hilad.session import Session

    with Session.open(path) as session:
        ids = session.team.disagreement(row).ids
        session.team.settle(row, verdict, note=note, tag=tag, who=who)
        acknowledge(session, f"Settled {listed(ids)} as {verdict.lower()}.", {"ids": ids}, as_json)
