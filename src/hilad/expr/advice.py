"""What was probably meant by a condition that cannot be read."""

import re
from difflib import get_close_matches

from hilad.io.quoting import identifier
from hilad.table import Schema

_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`""")
_JOINS = re.compile(r"(?i)\b(?:and|or|not|where)\b")
_OPERATOR = re.compile(r"(?i)[<>=!]|\b(?:is|in|like|ilike|between)\b")
_SLIPS = {
    "[‘’“”]": "its quotes are curly; type straight ones, as in 'North'",
    r"&|\|": "join tests with AND and OR",
    "=>|=<": "write >= or <=",
    r"(?i)\b(contains|startswith|starts with|ends with|matches)\b": "write LIKE '%text%'",
    r"[<>]=?\s*[\w.]+\s*[<>]": "write a range as x BETWEEN 10 AND 20",
    r"(?i)\bin\s*\[": "put a list in round brackets, as in IN ('North', 'South')",
    r"[<>=]\s*-?([$€£]|[\d.]+(,\d|\s*[%€]))": "write a number without units or commas, like 1000.5",
}


def advice(text: str, schema: Schema) -> str | None:
    bare = _QUOTED.sub("''", text)
    awkward = {name.casefold(): name for name in schema.names if not name.isidentifier()}
    for folded in sorted(awkward, key=len, reverse=True):
        called = re.fullmatch(r"\w+\(\w+\)|[^\W\d]\w*(\.[^\W\d]\w*)+", folded)  # needs no quotes
        if not called and re.search(rf"(^|[\s(]){re.escape(folded)}\s*[<>=!inlb]", bare.casefold()):
            return f"put the name in double quotes: {_shown(awkward[folded])}"
    for slip, mend in _SLIPS.items():
        if re.search(slip, bare):
            return mend
    if (unclosed := bare.count("(") - bare.count(")")) != 0:
        return f"a bracket is not {'closed' if unclosed > 0 else 'opened'}"
    for test in _JOINS.split(bare):
        words = _OPERATOR.split(test)[0].strip("( ")
        if " " in words and (close := get_close_matches(words.casefold(), awkward, 1, 0.75)):
            return f"did you mean {_shown(awkward[close[0]])}, in double quotes?"
    return None


def _shown(name: str) -> str:
    return identifier(name) if name.isprintable() else repr(name)
