"""From SQL text to SQLGlot's tree, and from a node back to text for a message."""

from functools import lru_cache
from typing import ClassVar

from sqlglot import Dialect, ErrorLevel, TokenType, exp, tokens
from sqlglot.errors import ParseError, SqlglotError

from hilad.errors import InputError
from hilad.table.schema import quoted

_QUOTING = """put text in 'single quotes', and a name with spaces or a SQL word in "double" ones"""


class UnreadableError(InputError):
    """Text that is no condition. A look at the whole text may find better advice."""

    def __init__(self, fault: str, advice: str = "") -> None:
        super().__init__(f"{fault}; {advice}" if advice else fault)
        self.fault = fault


class _Where(Dialect):
    """Takes a name in any engine's quotes. No first word, such as `replace`, opens a command."""

    STRICT_JSON_PATH_SYNTAX = False  # or a stray `->` would log a warning beside our error

    class Tokenizer(tokens.Tokenizer):
        IDENTIFIERS: ClassVar[list[str | tuple[str, str]]] = ['"', "`", ("[", "]")]
        COMMANDS: ClassVar[set[TokenType]] = set()


def tree(text: str) -> exp.Expr:
    if not text.strip():
        raise InputError("the condition is empty; write one such as amount > 100")
    try:
        trees = _Where().parse_into(exp.Condition, text)
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise error.__cause__ from None
        fault = error.errors[0] if error.errors else {}
        near = (fault.get("highlight") or "") + (fault.get("end_context") or "")
        raise UnreadableError(
            f"cannot read the condition at {quoted(near or text)}",
            f"give one SQL WHERE condition, and {_QUOTING}",
        ) from None
    except SqlglotError:
        raise InputError(f"cannot read {quoted(text)}; close its quotes and comments") from None
    if len(trees) != 1 or trees[0] is None:
        raise InputError(f"{quoted(text)} is not one condition; join several with AND or OR")
    return trees[0]


@lru_cache(maxsize=256)
def normal_form(expression: str) -> str | None:
    """The same for any two spellings of one expression. None if it is none."""
    try:
        return source(tree(expression))
    except InputError:
        return None


def source(node: exp.Expr) -> str:
    return node.sql(_Where, comments=False, unsupported_level=ErrorLevel.IGNORE)


def refusal(node: exp.Expr, wanted: str) -> InputError:
    """The error for a node that stands where something plain is wanted."""
    if node.find(exp.Query):
        fault = "holds a subquery"
    elif isinstance(node, exp.Func):
        fault = "calls a function"
    else:
        fault = f"is not {wanted}"
    return UnreadableError(
        f"{quoted(source(node))} {fault}",
        "a condition compares columns with plain values, "
        "by =, !=, <, >, IN, BETWEEN, LIKE and IS NULL",
    )
