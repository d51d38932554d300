"""Why a row stands out, in words that can be handed on."""

from hilad.session import Session


def reasons_of(session: Session, row: int) -> list[str]:
    explanation = session.explain(row)
    return [explanation.why] if explanation.why else list(map(str, explanation.reasons))
