"""What the derived columns mean, where their names alone would not tell an analyst."""

import re

from hilad.table import Column

PARTS = {r"time\(.+\)": "by time of day", r"weekday\(.+\)": "by weekday"}
MEANINGS = {
    r"novelty in its series": "how far its jump, shift or pause outdoes the others in its series",
    r"oddness of .+": "how much its rare words, digits or symbols exceed other texts'",
    r"rarity of words in .+": "higher where few other rows use its words",
    r"rarity of template of .+": "higher where few rows have a message of this form",
    r"distance of .+ from its nearest": "how unlike even the closest rows it is",
    r"distance of .+ from the main axes of the others": "how much of it follows no common pattern",
    r"rarity of the .+ for .+": "higher where the two have seldom come together",
    r"rarity for .+": "higher where the rows around it also break its habits",
    r".+ repeated, rarity for .+": "higher where it came shortly before too, and repeats are rare",
    r"pace ÷ .+": "higher where its rows come in quick succession",
    r"disagreement among the readings": "how far its readings move out of step with each other",
    r".+: roughness ÷ its usual": "how much the latest readings jitter",
    r".+: repeats in a row": "how long the reading has been stuck",
}


def restates(column: Column) -> bool:
    """Whether it says only how rare a code is, which a count of that code says better."""
    return (
        column.gauge
        and column.name.startswith(f"rarity of {column.derived_from[0]}")
        and len(column.derived_from) == 1
    )


def meaning(column: Column) -> str | None:
    if not column.derivation:
        return None
    if restates(column):
        return "how many times as common the commonest value is"
    meanings = PARTS if column.derivation.part else MEANINGS
    # A number follows a name that was taken.
    found = (
        m for name, m in meanings.items() if re.fullmatch(rf"{name}( \d+)?", column.name, re.S)
    )
    return next(found, None)
