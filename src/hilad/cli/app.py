"""The list of commands, and the one place where errors become a line on standard error."""

from typing import Any

import typer
from typer.core import TyperGroup

from hilad.cli.evaluate import evaluate
from hilad.errors import HiladError


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except HiladError as error:
            typer.echo(f"hilad: {error}", err=True)
            raise typer.Exit(1) from error


app = typer.Typer(cls=Commands, add_completion=False, no_args_is_help=True)


@app.callback()
def _root() -> None:
    """Find anomalies with a person in the loop."""


app.command()(evaluate)


def main() -> None:
    app(prog_name="hilad")
