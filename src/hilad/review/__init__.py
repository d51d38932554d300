"""One analyst's review of a session: all that the page and the terminal have in common."""

from hilad.review.cards import Card
from hilad.review.desk import Answer, Desk, Step
from hilad.review.rulebook import Rulebook

__all__ = ["Answer", "Card", "Desk", "Rulebook", "Step"]
