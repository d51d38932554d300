"""The review in a terminal: the page's cards, keys and undo, for use over SSH."""

from hilad.cli.terminal.loop import review

__all__ = ["review"]
