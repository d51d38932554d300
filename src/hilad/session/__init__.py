"""The one ask-and-tell loop: the rows held, the label log and the session file."""

from hilad.session.history import Verdict
from hilad.session.reports import Report, WindowReport
from hilad.session.session import Session
from hilad.session.settings import Settings

__all__ = ["Report", "Session", "Settings", "Verdict", "WindowReport"]
