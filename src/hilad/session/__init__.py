"""The one ask-and-tell loop: the rows held, the labels and the session file."""

from hilad.session.events import How
from hilad.session.labels import Verdict
from hilad.session.remaining import Remaining
from hilad.session.repeats import RepeatedRowsError, Repeats
from hilad.session.reports import Report, WindowReport
from hilad.session.session import Session
from hilad.session.settings import Settings
from hilad.session.slices import Matches
from hilad.session.telling import HeldBackError

__all__ = [
    "HeldBackError",
    "How",
    "Matches",
    "Remaining",
    "RepeatedRowsError",
    "Repeats",
    "Report",
    "Session",
    "Settings",
    "Verdict",
    "WindowReport",
]
