"""Everything that an analyst is shown in order to judge one row."""

from collections.abc import Mapping
from dataclasses import dataclass

from hilad.explain import Explanation, Reason
from hilad.review.cells import ListedRow, excerpt, listed, text_of, typical_cells
from hilad.review.entity import Timeline, timeline
from hilad.review.history import Entry, standing
from hilad.review.series import Plot, plot
from hilad.session import Session, Verdict
from hilad.table import Kind, Table

LONGEST_VECTOR = 60  # characters: nobody reads an embedding
DRAWN = "It was drawn at random, for the audit."


@dataclass(frozen=True)
class Cell:
    name: str
    value: str | None
    typical: str | None  # None if the column is not learned from, or no value is common
    telling: bool  # a reason names it, or a column that is derived from it and named after it
    words: tuple[tuple[int, int], ...] = ()  # where its telling words start and stop, in characters


@dataclass(frozen=True)
class Copies:
    count: int
    last: int | None  # the highest id; copies that arrive later have higher ones


@dataclass(frozen=True)
class Card:
    id: int
    key: str | None  # the row's own name, from the first id column
    standing: Entry | None  # the verdict that it already has
    copies: Copies
    reasons: tuple[Reason, ...]
    why: str | None  # if there are no reasons: why the row is worth asking about
    columns: list[Cell]  # the telling ones first
    similar: list[ListedRow]  # cells in the order of `columns`
    entity: Timeline | None
    series: Plot | None
    probability: float | None  # None once it has a verdict, or if an audit drew it
    drawn: bool  # at random, for an audit


class CardMaker:
    """Makes cards, and remembers what is typical for as long as the rows stay the same."""

    def __init__(self, session: Session, entity: str | None) -> None:
        self._session, self._entity = session, entity
        self._typical: tuple[Table | None, dict[str, str | None]] = None, {}

    def card(self, row: int, verdicts: Mapping[int, Verdict]) -> Card:
        return self.explained(self._session.explain(row), verdicts)

    def explained(self, explanation: Explanation, verdicts: Mapping[int, Verdict]) -> Card:
        """The card of a row whose explanation is at hand."""
        session, row = self._session, explanation.id
        cells, copies = session.rows(row), session.copies(row)
        similar, held = [other.id for other in explanation.similar], session.evidence()
        reasons = () if explanation.why else explanation.reasons
        named = [held.table.schema[reason.column] for reason in reasons]
        spoken = [(c.derived_from or [c.name])[0] for c in named]
        sources = (name for name, c in zip(spoken, named, strict=True) if name in c.name)
        telling, words = list(dict.fromkeys([*sources, *explanation.words])), explanation.words
        names = list(dict.fromkeys([*telling, *cells.schema.names]))
        values, series = cells.row(0), plot(session, row, verdicts)
        entities = held.derivers.context.entities
        # The timeline is that of the entity which the strongest reason speaks of.
        entity = self._entity or next((n for n in (*spoken, *entities) if n in entities), None)
        if self._typical[0] is not held.typical:
            self._typical = held.typical, typical_cells(held.typical.given)
        typical = self._typical[1]
        keys = (c.name for c in cells.schema.columns if c.kind is Kind.ID and c.name != entity)
        around = None
        if entity is not None and entity in cells.schema and not series:
            around = timeline(held, entity, row, cells, telling, verdicts)
        drawn = row in session.audit_queue
        chance = None if drawn or row in verdicts else float(session.probabilities(row)[0])
        return Card(
            id=row,
            key=next((excerpt(values[name]) for name in keys), None),
            standing=standing(row, verdicts),
            copies=Copies(len(copies), max(copies, default=None)),
            reasons=reasons,
            why=DRAWN if drawn and explanation.why else explanation.why,
            columns=[
                Cell(
                    n,
                    excerpt(values[n], LONGEST_VECTOR)
                    if cells.schema[n].kind is Kind.VECTOR
                    else text_of(values[n]),
                    typical.get(n),
                    n in telling,
                    words.get(n, ()),
                )
                for n in names
            ],
            similar=listed(similar, session.rows(similar), names, verdicts) if similar else [],
            entity=around,
            series=series,
            probability=chance,
            drawn=drawn,
        )
