"""Which changes in a column are news. Time passes and ids come and go in any table."""

import re
from enum import Enum, auto

from hilad.archive import archived
from hilad.features import Derivers
from hilad.features.clock import time_columns
from hilad.features.context import is_named
from hilad.table import Column, Kind, Table, arrow
from hilad.table.identifiers import ID_NAME, SERIAL_NAME, says
from hilad.table.times import are_periods

_CALENDAR_NAME = re.compile(r"(^|(?<!per) )(year|quarter|month|week|weekday|day|hour|period)$")
FEWEST_IDS = 5  # three shops are a choice, and do not come and go


@archived()
class Watch(Enum):
    GAPS = auto()  # only how often it is empty
    TAKEOVER = auto()  # also a level that becomes far commoner than any was
    UPHEAVAL = auto()  # only a large change, as the measure was fitted to the first rows
    ALL = auto()


def watched(table: Table, derivers: Derivers) -> dict[str, Watch]:
    """History is left out, since it changes as it builds up."""
    context, schema = derivers.context, table.schema
    timed = {*context.timed, *time_columns(table.given)}
    entities = {*context.entities, *(context.series or ())}
    histories = {column.name for column in derivers.history_columns}
    found = {}
    for column in (c for c in schema.columns if not c.ignored and c.name not in histories):
        name = column.name
        if column.derivation:
            source = column.derived_from[0]
            if source in timed or schema[source].kind.numeric:
                continue
            if column.kind is Kind.CATEGORY or not _has_numbers(table.given, source):
                found[name] = Watch.UPHEAVAL
        elif not column.encoded or name in timed or _is_calendar(table, column):
            found[name] = Watch.GAPS
        elif name in entities or _names_things(table, column):
            found[name] = Watch.GAPS if column.kind.numeric else Watch.TAKEOVER
        else:
            found[name] = Watch.ALL
    return found


def _is_calendar(table: Table, column: Column) -> bool:
    if column.kind is Kind.NUMBER:
        return says(_CALENDAR_NAME, column.name) and not (table.numbers(column.name) % 1 > 0).any()
    if column.kind is not Kind.CATEGORY:
        return column.kind is Kind.TIME
    return are_periods(table.categories(column.name)[1])


def _has_numbers(table: Table, name: str) -> bool:
    """Whether most texts do. They are then likely to be ids and times, which alter the measures."""
    if table.schema[name].kind is Kind.VECTOR:
        return False
    texts = arrow.sample(table.texts(name)[1], 256)
    return 2 * int(arrow.matches(texts, r"\d").sum()) > len(texts)


def _names_things(table: Table, column: Column) -> bool:
    if says(ID_NAME, column.name) or says(SERIAL_NAME, column.name):
        return True
    return is_named(column) and len(table.categories(column.name)[1]) >= FEWEST_IDS
