"""The command line. Commands import the library when they run, so that help is instant."""

from hilad.cli.app import app, main

__all__ = ["app", "main"]
