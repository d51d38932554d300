"""Spread a verdict from the row that was judged to its copies, or to its episode."""

from collections.abc import Callable, Collection

from hilad.session.labels import Labels
from hilad.session.memory import Memory

# For a row, what its verdict covers, and what that would be if none of it had been answered.
Cover = Callable[[int], tuple[list[int], list[int]]]


def of_copies(memory: Memory, labels: Labels, blind: Collection[int]) -> Cover:
    """Those that nobody has answered or skipped, and for a `blind` row its first verdict's too."""

    def cover(row: int) -> tuple[list[int], list[int]]:
        if not (same := memory.copies(row).tolist()):
            return [], []
        first, skipped = labels.answered_together([row] * (row in blind)), set(labels.skipped)
        return [r for r in same if r in first or not (r in labels.verdicts or r in skipped)], same

    return cover


def of_episodes(memory: Memory) -> Cover:
    def cover(row: int) -> tuple[list[int], list[int]]:
        if memory.absent([row]) or not (episodes := memory.fitted.episodes):
            return [row], []
        at = int(memory.positions([row])[0])
        free, whole = memory.ranking.episode(at), episodes.extent(at)
        return sorted(memory.ids[free].tolist()), memory.ids[whole].tolist()

    return cover


def spread(
    cover: Cover,
    answers: dict[int, bool],
    covered_by: list[int | None],
    seen: dict[int, int],
    version: int,
) -> list[int | None]:
    """Add the rows covered to `answers`, and all within reach to `seen`. Gives each row's lead."""
    leads = dict(zip(answers, covered_by or [None] * len(answers), strict=True))
    for row, lead in list(leads.items()):
        covered, within_reach = cover(row)
        for other in {*covered, *within_reach}.difference(leads):
            seen.setdefault(other, seen.get(row, version))
        for other in covered:
            answers.setdefault(other, answers[row])
            leads.setdefault(other, row if lead is None else lead)
    return list(leads.values())
