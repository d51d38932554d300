"""`hilad audit`: label a random sample, and learn how many anomalies are left."""

from typing import TYPE_CHECKING, Annotated

import typer

from hilad.cli.options import Json, SessionFile, Who
from hilad.cli.output import command, counted, print_json, say
from hilad.cli.steering import print_rows
from hilad.errors import SettingsError

if TYPE_CHECKING:
    from hilad.session import Remaining

FIRST_SAMPLE = 100


def audit(
    path: SessionFile,
    count: Annotated[
        int | None,
        typer.Option(
            "-n",
            "--count",
            metavar="N",
            min=1,
            help="Draw N rows. Default: 100 at first, then none.",
        ),
    ] = None,
    at_most: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Aim to show that at most N are left.")
    ] = None,
    share: Annotated[
        float | None,
        typer.Option(
            metavar="PERCENT", min=1, max=100, help="Aim to show this share found. Default: 90."
        ),
    ] = None,
    who: Who = None,
    as_json: Json = False,
) -> None:
    """Draw rows at random. Once they are labelled, say how many anomalies are left.

    Example: hilad audit claims.hilad -n 100

    Example: hilad audit claims.hilad --at-most 20
    """
    from hilad.review.status import USUAL_SHARE
    from hilad.session import Session

    if at_most is not None and share is not None:
        raise SettingsError("give --at-most or --share, not both")
    with Session.open(path) as session:
        if count is None and (session.audit_queue or session.remaining()):
            ids = session.audit_queue
        else:
            ids = session.audit(count or FIRST_SAMPLE, who=who)
        left, share = (
            session.remaining(),
            None if at_most is not None else share or 100 * USUAL_SHARE,
        )
        more = left.needed(at_most=at_most, share=share and share / 100) if left else None
        if as_json:
            print_json({"ids": ids, "remaining": left and left.to_dict(), "needed": more})
        elif ids:
            print_rows(session, ids)
            say("", *([left] if left else []))
            rows = counted(len(ids), "drawn row")
            say(f"{rows} to answer, with `hilad label`, or in turn: {command('review', path)}")
        elif left:
            goal = f"{share:g}% are found" if share else f"at most {at_most:,} are left"
            say(left, *_advice(left, goal, more, command("audit", path, "-n", more)))
        else:
            say("There is no row to draw yet.")


def _advice(left: "Remaining", goal: str, more: int | None, drawing: str) -> list[str]:
    if left.later:
        return ["Give -n to draw from those too."]
    if not left.unlabelled:
        return []
    if more is None:
        return [
            f"To show that {goal}, review on first: the sample points to more than that allows."
        ]
    if more:
        return [f"To show that {goal} takes about {counted(more, 'more audit row')}: {drawing}"]
    return [f"That shows that {goal}."]
