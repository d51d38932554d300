"""Everything that an analyst is shown in order to judge one row."""

from collections.abc import Collection
from dataclasses import dataclass

from hilad.evidence import Evidence
from hilad.explain import Explanation, Reason
from hilad.review.cells import ListedRow, excerpt, listed, text_of, typical_cells
from hilad.review.entity import HeldRows, Timeline
from hilad.review.history import Entry, standing
from hilad.review.series import Plot, plot
from hilad.session import Session
from hilad.table import Kind, Table

LONGEST_VECTOR = 60  # characters: nobody reads an embedding
PLAIN = "Nothing stands out."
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
    second: bool  # another reviewer's verdict on it is withheld


class CardMaker:
    """Makes cards, and remembers what it can for as long as the rows stay the same."""

    def __init__(self, session: Session, entity: str | None) -> None:
        self._session, self._entity = session, entity
        self._table: Table | None = None
        self._typical: dict[str, str | None] = {}
        self._entities: dict[str, HeldRows] = {}

    def card(self, row: int, withheld: Collection[int] = ()) -> Card:
        """It bears no trace of the verdicts on the `withheld` rows."""
        with self._session.steady(), self._session.blind_to(withheld):
            return self.explained(self._session.explain(row), withheld)

    def explained(self, explanation: Explanation, withheld: Collection[int] = ()) -> Card:
        """The card of a row whose explanation is at hand."""
        session, row, held = self._session, explanation.id, self._session.evidence()
        if self._table is not held.table:
            self._table, self._entities = held.table, {}
            self._typical = typical_cells(held.typical.given)
        verdicts, second = session.verdicts, row in withheld
        verdicts = (
            {r: v for r, v in verdicts.items() if r not in withheld} if withheld else verdicts
        )
        cells, copies = session.rows(row), session.team.copies(row, second)
        reasons = () if explanation.why else explanation.reasons
        named = [held.table.schema[reason.column] for reason in reasons]
        spoken = [(c.derived_from or [c.name])[0] for c in named]
        sources = (name for name, c in zip(spoken, named, strict=True) if name in c.name)
        telling = list(dict.fromkeys([*sources, *explanation.words]))
        names = list(dict.fromkeys([*telling, *cells.schema.names]))
        values, series = cells.row(0), plot(session, row, verdicts)
        entities, around = held.derivers.context.entities, None
        # The timeline is that of the entity which the strongest reason speaks of.
        entity = self._entity or next((n for n in (*spoken, *entities) if n in entities), None)
        if entity is not None and entity in cells.schema and not series:
            around = self._held_rows(held, entity).timeline(row, cells, telling, verdicts)
        keys = (c.name for c in cells.schema.columns if c.kind is Kind.ID and c.name != entity)
        similar = [other.id for other in explanation.similar if other.id not in withheld]
        drawn, why = row in session.audit_queue, explanation.why
        if why and (second or len(similar) < len(explanation.similar)):  # it may name a verdict
            why = PLAIN

        def cell(name: str) -> Cell:
            vector, words = cells.schema[name].kind is Kind.VECTOR, explanation.words.get(name, ())
            text = excerpt(values[name], LONGEST_VECTOR) if vector else text_of(values[name])
            return Cell(name, text, self._typical.get(name), name in telling, words)

        judged = drawn or row in session.verdicts
        return Card(
            id=row,
            key=next((excerpt(values[name]) for name in keys), None),
            standing=None if second else standing(session, row),
            copies=Copies(len(copies), max(copies, default=None)),
            reasons=reasons,
            why=DRAWN if drawn and why else why,
            columns=list(map(cell, names)),
            similar=listed(similar, session.rows(similar), names, verdicts) if similar else [],
            entity=around,
            series=series,
            probability=None if judged else float(session.probabilities(row)[0]),
            drawn=drawn,
            second=second,
        )

    def _held_rows(self, held: Evidence, column: str) -> HeldRows:
        if column not in self._entities:
            self._entities[column] = HeldRows(held, column)
        return self._entities[column]
