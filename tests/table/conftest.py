import pytest

from hilad.table import ReadOptions, read_table


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    """Read a file with this content."""
    return lambda content, name="table.csv", **options: read_table(
        save(content, name), ReadOptions(**options)
    )


@pytest.fixture
def shown():
    """A table's values as the analyst sees them, by column."""

    def shown(table):
        rows = [table.row(position) for position in range(len(table))]
        return {name: [row[name] for row in rows] for name in table.schema.names}

    return shown
