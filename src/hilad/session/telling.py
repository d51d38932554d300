"""Record a reviewer's step so that it counts once, and replaces nothing that they have not seen."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from hilad.errors import InputError
from hilad.session.events import Event, Labelled, Request, Undone
from hilad.session.labels import Labels, Verdict
from hilad.session.state import State
from hilad.session.steps import Action
from hilad.table.schema import counted
from hilad.verdicts import word

# The session's version when its rows were looked at: one for all of them, or each row's own.
Seen = int | Mapping[int, int] | None


class HeldBackError(InputError):
    """Nothing was saved, since some rows have changed. `changed` has what stands on each now."""

    def __init__(self, changed: dict[int, Verdict | None]) -> None:
        row, now = next(iter(changed.items()))
        news = f"the verdict on row {row} was taken back"
        if now:
            news = f"{now.who} labelled row {row} {word(now.anomaly)}"
        more = f", and {counted(len(changed) - 1, 'more row')} changed" * (len(changed) > 1)
        super().__init__(f"{news} meanwhile{more}; nothing was saved, so look again")
        self.changed = changed

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return type(self), (self.changed,)


def seen_by_row(seen: Seen, ids: Iterable[int]) -> dict[int, int]:
    if seen is None or isinstance(seen, Mapping):
        return dict(seen or {})
    return dict.fromkeys(ids, seen)


def hold_back(labels: Labels, seen: Mapping[int, int], *, unless_by: str | None = None) -> None:
    since = {at: labels.steps.changed_since(at, unless_by=unless_by) for at in set(seen.values())}
    if changed := [row for row, version in seen.items() if row in since[version]]:
        raise HeldBackError({row: labels.verdicts.get(row) for row in changed})


def record_once(
    state: State, who: str, request: Request | None, make: Callable[[State], Event | None]
) -> int:
    """`State.record`. A request that was carried out before gives the number that it got then."""
    key = request.key if request else None

    def unless_done(now: State) -> Event | None:
        return None if now.labels.steps.carried_out(who, key) else make(now)

    return state.record(unless_done)[0] or state.labels.steps.carried_out(who, key) or 0


def checked(state: State, action: Action, seen: Mapping[int, int]) -> Action:
    state.memory.check(action.ids)
    if isinstance(action, Labelled) and state.memory.dataset and state.memory.absent(action.ids):
        raise InputError("another program took a rescan back meanwhile; label again")
    hold_back(state.labels, seen)
    return action


def to_undo(state: State, number: int | None, only_of: str | None) -> tuple[int, Iterable[int]]:
    """The number and the ids of a step: by default, of the last. An add is nobody's own."""
    steps: dict[int, Iterable[int]] = {n: a.ids for n, a in state.labels.actions.items()}
    steps |= dict(filter(None, [add := state.memory.undoable]))
    own = steps if only_of is None else dict(state.labels.steps.undoable(only_of))
    number = max(own, default=None) if number is None else number
    if number is None or number not in steps:
        whose = "" if only_of is None else f" of {only_of}'s"
        raise InputError(f"there is nothing{whose} to undo")
    if number not in own:
        raise InputError(f"step {number} is not {only_of}'s; undo takes back only one's own")
    if add and add[0] == number < max(steps):
        raise InputError("there are answers after that add; undo those first")
    return int(number), steps[number]


def undo(state: State, number: int | None, only_of: str | None, event: Undone) -> list[int]:
    """`event` lacks only the step's number."""
    ids: list[int] = []

    def undone(now: State) -> Undone:
        action, rows = to_undo(now, number, only_of)
        ids.extend(rows)
        return replace(event, action=action)

    done = record_once(state, event.who, event.request, undone)
    return ids or list(state.labels.steps.concerned(done)[1].ids)


def to_redo(labels: Labels, number: int | None, who: str) -> tuple[int, Action]:
    for undone, action in labels.steps.redoable(who):
        if number in (None, undone):
            return undone, action
    raise InputError(f"{who} has undone no answer since the last one, so there is nothing to redo")


def redone(state: State, number: int | None, who: str, at: str, request: Request | None) -> Action:
    """The step anew, under its author's name. It is held back if others have changed its rows."""
    number, action = to_redo(state.labels, number, who)
    seen = dict.fromkeys(action.ids, state.labels.steps.undone_at(number))
    hold_back(state.labels, seen, unless_by=action.who)
    memo = action.request.memo if action.request else None
    request = Request(request and request.key, memo) if request or memo else None
    return checked(state, replace(action, at=at, redoes=number, request=request), {})
