import json
import shlex

import pytest
from typer.testing import CliRunner

from hilad.cli import app
from hilad.evaluation.demo import demo_table
from hilad.table import write_table


class Shell:
    """Runs `hilad ...` in this process."""

    def run(self, line, stdin=None):
        return CliRunner().invoke(app, shlex.split(line), stdin, catch_exceptions=False)

    def __call__(self, line, stdin=None):
        result = self.run(line, stdin)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    def json(self, line):
        return json.loads(self(f"{line} --json"))

    def error(self, line, stdin=None):
        result = self.run(line, stdin)
        assert result.exit_code != 0
        [message] = result.stderr.splitlines()
        assert message.startswith("hilad: ")
        return message


@pytest.fixture
def hilad(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Shell()


@pytest.fixture(scope="session")
def demo_rows():
    return demo_table().table


@pytest.fixture
def claims(hilad, demo_rows, tmp_path):
    """claims.csv, with 300 rows."""
    write_table(demo_rows.slice(0, 300), tmp_path / "claims.csv")
    return tmp_path / "claims.csv"


@pytest.fixture
def started(hilad, claims):
    """claims.hilad, beside claims.csv."""
    hilad("start claims.csv")
    return claims.with_suffix(".hilad")
