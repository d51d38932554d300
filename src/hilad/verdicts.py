"""How tables spell a verdict."""

# The values that need no explaining. -1 is left out: tools disagree on what it means.
PLAIN_VALUES: dict[str | float, bool] = {
    **dict.fromkeys(("anomaly", "true", "yes", 1.0), True),
    **dict.fromkeys(("nominal", "normal", "false", "no", 0.0), False),
}


def spelling(value: str) -> str | float:
    """What is left of a label without its case, its spaces, or the difference of 1 and 1.0."""
    try:
        return float(value)
    except ValueError:
        return value.strip().casefold()


def word(anomaly: bool) -> str:
    return "anomaly" if anomaly else "nominal"
