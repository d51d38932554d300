"""How each column was read."""

from fastapi import APIRouter, Response

from hilad.review.notices import notices
from hilad.web.routing import AtDesk, reply

router = APIRouter()


@router.get("/columns")
def columns(desk: AtDesk) -> Response:
    with desk.turn:
        remarks, described = notices(desk.session), desk.session.table.describe()
    counts = {"notice_count": remarks.total, "notices_lost": remarks.at_least}
    return reply({"columns": described, "notices": remarks.shown, **counts})
