"""The rows that an answer on a card is for."""

from hilad.review.series import covered
from hilad.review.steps import Answer
from hilad.session import Session, Verdict
from hilad.table.schema import counted


def answered_rows(
    session: Session, answer: Answer, earlier: Verdict | None, second: bool
) -> tuple[list[int], str]:
    """Their ids, and the same in words. `earlier` is the verdict that the card showed."""
    row, last = answer.id, answer.copies_up_to
    copies = [] if last is None else [r for r in session.team.copies(row, second) if r <= last]
    rows, others = f"row {row}", []
    if answer.ends:
        others = covered(session, row, answer.ends, session.verdicts)
    elif earlier and answer.group:
        others = session.team.answered_with(row)
    elif second or (earlier and answer.group is None and earlier.lead == row):
        others = [other for other in session.episode(row) if other != row]
    if others and answer.group and not answer.ends:
        rows += f" and the {counted(len(others), 'row')} answered with it"
    elif others:
        rows += f" and its episode of {len(others) + 1:,} readings"
    if copies:
        rows += f" and its {len(copies):,} copies" if copies[1:] else " and its copy"
    return list(dict.fromkeys([row, *copies, *others])), rows


def changed_rows(session: Session, answer: Answer, seen: int) -> list[int]:
    """Those that its card promised to cover, and that have changed since that version."""
    row, promised = answer.id, set[int]()
    if not (changed := session.team.steps.changed_since(seen)):
        return []
    if (last := answer.copies_up_to) is not None:
        promised.update(copy for copy in session.copies(row, labelled=True) if copy <= last)
    if answer.ends:
        promised.update(covered(session, row, answer.ends, ()))
    if answer.group and (given := session.verdicts.get(row)):
        promised.update(
            r for r in changed if given.answer in (v.answer for v in session.history(r))
        )
    return sorted(promised & changed)
