"""Change a review's columns: at the analyst's word, or when an empty one gets its first values."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from hilad.errors import InputError, SettingsError
from hilad.session.settings import Settings
from hilad.table import Column, Kind, ReadOptions, Rows, Schema, Table, apply_schema, infer_schema
from hilad.table.schema import SET_BY_OPTION, quoted


def revised(
    table: Table,
    settings: Settings,
    ignore: Iterable[str],
    use: Iterable[str],
    types: Mapping[str, str],
) -> Schema:
    """The table's schema with these changes. A column that is given a kind is also put to use."""
    schema, asked = table.schema, ReadOptions(ignore=tuple(ignore), types=types)
    columns = {name: schema[name] for name in (*schema.names, *asked.ignore, *use, *asked.types)}
    if both := set(asked.ignore) & set(use):
        raise SettingsError(f"column {quoted(min(both))} cannot be both ignored and used")
    columns |= _inferred(table.rows, replace(settings.reading, types=asked.types), asked.types)
    for name in asked.types:
        _check_fit(table, columns[name])
    for name in use:
        if columns[name].kind is Kind.ID:
            raise SettingsError(
                f"column {quoted(name)} is an id; to learn from it, give it a kind with --type"
            )
        columns[name] = replace(columns[name], ignored=False)
    columns |= {name: replace(columns[name], ignored=True) for name in asked.ignore}
    if not (changed := Schema(tuple(columns.values()))).learned:
        raise SettingsError("that leaves nothing to learn from; ignore fewer columns")
    if tying := {*settings.entity, settings.time} & set(asked.ignore):
        raise SettingsError(
            f"{quoted(str(min(tying, key=str)))} is this review's --entity or --time"
        )
    settings.context_of(retyped(table, changed))  # which refuses a time that no longer is one
    return changed


def _inferred(rows: Rows, reading: ReadOptions, names: Iterable[str]) -> dict[str, Column]:
    if not (names := list(names)):
        return {}
    schema = infer_schema(rows, replace(reading, ignore=()))
    return {name: schema[name] for name in names}


def _check_fit(table: Table, column: Column) -> None:
    unread = apply_schema(Schema((column,)), table.rows).gaps(column.name)
    if unread.all() and not _is_blank(table, column.name):
        raise InputError(f"no cell of column {quoted(column.name)} can be read as {column.kind}")


def _is_blank(table: Table, name: str) -> bool:
    return bool(table.gaps(name).all()) and not len(table.strays(name)[0])


def blank_columns(table: Table) -> tuple[str, ...]:
    """Those that are learned from, and have no cell yet."""
    first, learned = table.take([0]), table.schema.learned
    if table.block is table.rows.data:  # an array, whose first row rules out most columns at once
        gaps = first.block[:, 0] != first.block[:, 0]
        learned = tuple(c for c in learned if gaps[table.schema.numeric[c.name]])
    return tuple(c.name for c in learned if _is_blank(first, c.name) and _is_blank(table, c.name))


def filled(later: Table, blank: Iterable[str], reading: ReadOptions) -> tuple[Schema, set[str]]:
    """Which blank columns have cells in later rows, and the schema that gives those their kinds."""
    schema, names = later.schema, {name for name in blank if not _is_blank(later, name)}
    open_ = [name for name in names if schema[name].why != SET_BY_OPTION]
    try:
        found = _inferred(later.rows, reading, open_)
    except InputError:  # they are ambiguous, and a stream cannot stop to ask
        found = {}
    return Schema(tuple(found.get(c.name, c) for c in schema.columns)) if found else schema, names


def retyped(table: Table, schema: Schema) -> Table:
    return table.given if table.given.schema is schema else apply_schema(schema, table.rows)
