"""`hilad label`, `skip`, `undo` and `redo`. Only `--episode` fits a model to a batch."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hilad.cli.options import Json, Note, SessionFile, Tag, Who
from hilad.cli.output import counted, print_json, say
from hilad.cli.steering import RuleNumber, WhereText, chosen, print_rows
from hilad.errors import InputError, SettingsError
from hilad.verdicts import word

if TYPE_CHECKING:
    from hilad.session import Session
    from hilad.session.slices import Where

SAMPLE_SHOWN = 5
MOST_IDS_SHOWN = 10
_VERDICTS = {word(anomaly): anomaly for anomaly in (True, False)}

Copies = Annotated[bool, typer.Option("--copies", help="Also the rows' unlabelled exact copies.")]


def label(
    path: SessionFile,
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="ID... anomaly|nominal",
            help="Row ids, as `hilad next` gives them, then the verdict. More groups may follow.",
        ),
    ],
    note: Note = None,
    tag: Tag = None,
    who: Who = None,
    copies: Copies = False,
    episode: Annotated[
        bool, typer.Option("--episode", help="In a series, also the rest of the rows' episodes.")
    ] = False,
    where: WhereText = None,
    rule: RuleNumber = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="With --where or --rule, do not ask first.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="With --where or --rule, only show what it covers.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Give or change verdicts. They are on disk before the command ends.

    Example: hilad label claims.hilad 4021 anomaly --tag "staged crash"

    Example: hilad label claims.hilad 17 98 nominal 305 anomaly

    Example: hilad label claims.hilad --where "vendor = 'Payroll'" nominal
    """
    from hilad.session import Session

    if where is not None or rule is not None:
        if (verdict := " ".join(words).lower()) not in _VERDICTS or copies or episode:
            raise InputError("a condition or rule chooses the rows, so add only anomaly or nominal")
        with Session.open(path) as session:
            stated, asking = chosen(session, where, rule), sys.stdin.isatty() and not yes
            assert stated is not None
            _cover(session, stated, verdict, (note, tag, who), asking, dry_run, as_json)
        return
    if dry_run:
        raise SettingsError("--dry-run needs --where or --rule")
    answers = _answers(words)
    with Session.open(path) as session:
        ids, verdicts = zip(*answers, strict=True)
        step = session.label(
            ids, verdicts, copies=copies, episodes=episode, note=note, tag=tag, who=who, how="asked"
        )
        given = dict(answers) | {v.id: v.anomaly for v in session.labels if v.action == step}
        groups = {name: [r for r, a in given.items() if a == v] for name, v in _VERDICTS.items()}
        done = " ".join(f"Labelled {listed(rows)} {name}." for name, rows in groups.items() if rows)
        disputed = [each for each in session.team.disagreements() if each.id in given]
        done += "".join(f" On row {each.id}, {each}." for each in disputed[:MOST_IDS_SHOWN])
        facts = {"ids": list(given), "disagreements": [each.id for each in disputed]}
        acknowledge(session, done, facts | groups, as_json)


def _cover(
    session: "Session",
    where: "Where",
    verdict: str,
    remarks: tuple[str | None, ...],
    asking: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    covered, (note, tag, who) = session.matching(where), remarks
    if not as_json:
        say(covered)
        if covered:
            print_rows(session, covered.sample(SAMPLE_SHOWN), covered.columns)
    question = f"Label {counted(len(covered), 'row')} {verdict}?"
    if not covered or dry_run or (asking and not typer.confirm(question, err=True)):
        done, ids = "Nothing was labelled.", []
    else:
        session.label_where(where, verdict, note=note, tag=tag, who=who, expected=len(covered))
        ids = covered.ids.tolist()
        done = f"Labelled {listed(ids)} {verdict}, as one answer."
    facts = {"ids": ids, "anomaly": [], "nominal": [], verdict: ids, "matching": len(covered)}
    acknowledge(session, done, facts, as_json)


def _answers(words: list[str]) -> list[tuple[int, bool]]:
    usage = "give row ids and then anomaly or nominal, as in: hilad label SESSION 17 98 nominal"
    answers: list[tuple[int, bool]] = []
    waiting: list[int] = []
    for text in " ".join(words).replace(",", " ").split():
        if text.lower() in _VERDICTS and waiting:
            answers += [(row, _VERDICTS[text.lower()]) for row in waiting]
            waiting = []
        elif text.isdecimal() and len(text) < 20:
            waiting.append(int(text))
        else:
            raise InputError(f"did not expect {text!r}; {usage}")
    if waiting or not answers:
        raise InputError(f"the verdict is missing; {usage}")
    return answers


def skip(
    path: SessionFile,
    ids: Annotated[list[int], typer.Argument(metavar="ID...", help="Row ids.")],
    who: Who = None,
    copies: Copies = False,
    as_json: Json = False,
) -> None:
    """Take rows out of the queue without a verdict. They can still be labelled.

    Example: hilad skip claims.hilad 4021
    """
    from hilad.session import Session

    with Session.open(path) as session:
        ids = list(dict.fromkeys([*ids, *(c for r in ids if copies for c in session.copies(r))]))
        session.skip(ids, who=who)
        acknowledge(session, f"Skipped {listed(ids)}.", {"ids": ids}, as_json)


def undo(
    path: SessionFile,
    who: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this reviewer's own answers.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Take back the last label, skip, import or add. Run it again to go further back.

    Example: hilad undo claims.hilad --who night-shift
    """
    from hilad.session import Session

    with Session.open(path) as session:
        ids = session.undo(who=who)
        author, done = None, f"Took back the last add, of {listed(ids)}."
        if not ids or ids[-1] < session.arrived:
            author = next(reversed(session.team.steps.undone.values())).who
            done = f"Took back the last answer, for {listed(ids)}, by {author}."
        acknowledge(session, done, {"ids": ids, "who": author}, as_json)


def redo(path: SessionFile, who: Who = None, as_json: Json = False) -> None:
    """Give again the answer that you undid last.

    Example: hilad redo claims.hilad --who night-shift
    """
    from hilad.session import Session

    with Session.open(path) as session:
        number = session.redo(who=who)
        _, step = session.team.steps.concerned(number)
        done = f"Restored the answer for {listed(step.ids)}, by {step.who}."
        acknowledge(session, done, {"ids": step.ids, "who": step.who}, as_json)


def listed(ids: list[int]) -> str:
    if not 0 < len(ids) <= MOST_IDS_SHOWN:
        return counted(len(ids), "row")
    return f"row{'s' * (len(ids) > 1)} {', '.join(map(str, ids))}"


def acknowledge(session: "Session", done: str, facts: dict[str, Any], as_json: bool) -> None:
    verdicts = session.labels
    found = sum(verdict.anomaly for verdict in verdicts)
    if as_json:
        print_json(facts | {"labelled": len(verdicts), "anomalies": found})
    else:
        tally = f"{counted(found, 'anomaly', 'anomalies')} in {counted(len(verdicts), 'label')}"
        say(f"{done} So far: {tally}.")
