"""Windows that a watch saved and did not live to tell of."""

from hilad.session import Report, Session
from hilad.workflow.origins import NO_ROWS, file_origins

_TOLD = "told of "


class Backlog:
    """Give `replayed` to `Session.open`; what was never told is then in `reports`."""

    def __init__(self) -> None:
        self.reports: dict[str, Report] = {}

    def replayed(self, origin: str | None, report: Report) -> None:
        if origin and origin.startswith(_TOLD):
            self.reports.pop(origin, None)
        elif origin and report.windows and any(o.watched for o in file_origins([origin])):
            self.reports[_receipt(report)] = report


def mark_told(session: Session, report: Report) -> None:
    if report.windows:
        session.add(NO_ROWS, origin=_receipt(report))


def _receipt(report: Report) -> str:
    return f"{_TOLD}window {report.windows[0].drift.window}"
