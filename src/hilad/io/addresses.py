"""URLs, parted from their secrets as soon as they are seen.

An `Address` holds no secret, so it may be stored, printed and sent to a worker. The secrets stay
in this process, where every equal address finds them.
"""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from hilad.errors import InputError

POSTGRES, S3 = "postgresql", "s3"
FILE_SCHEMES = ("sqlite", "duckdb")
_SCHEMES = {"postgres": POSTGRES, "s3a": S3} | {s: s for s in (POSTGRES, S3, *FILE_SCHEMES)}

_SCHEME = re.compile(r"([a-z][a-z0-9]+)(?:\+\w+)?://", re.IGNORECASE)
# People paste passwords unescaped, so these go by what follows one, and not by what it holds.
_SECRET_OPTION = re.compile(
    r"(?<=[?&])(\w*(?:password|secret|token)\w*|access_key)=(.*?)(?:&(?=\w+=)|$)", re.I | re.S
)
_LOGIN = re.compile(r"([^:/?]*):(?!\d+(?:/[^@?]*)?\?\w+=)(.*?)@([^@?]*(?:\?\w+=.*)?)", re.S)
_QUERY = re.compile(r"\?(?=\w+=)")

_secrets: dict["Address", dict[str, str]] = {}


def is_url(place: object) -> bool:
    return isinstance(place, str) and bool(_SCHEME.match(place))


@dataclass(frozen=True)
class Address:
    text: str

    @staticmethod
    def of(url: str) -> "Address":
        start = _SCHEME.match(url)
        if not start or not (scheme := _SCHEMES.get(start[1].lower())):
            raise InputError(
                f"cannot read {start[1] + '://' if start else 'this URL'}; give a path, "
                "postgresql://… or s3://…, or a cursor in Python"
            )
        rest = url[start.end() :]
        secrets = {name.lower(): unquote(value) for name, value in _SECRET_OPTION.findall(rest)}
        if secrets:
            rest = _SECRET_OPTION.sub("", rest).rstrip("?&")
        if login := _LOGIN.fullmatch(rest):
            user, password, rest = login.groups()
            if scheme == S3:
                secrets |= {"access_key": unquote(user), "secret_key": unquote(password)}
            else:
                secrets["password"], rest = unquote(password), f"{user}@{rest}"
        address = Address(f"{scheme}://{rest}")
        if secrets:
            _secrets[address] = secrets
        return address

    def __str__(self) -> str:
        return self.text

    @property
    def scheme(self) -> str:
        return self.text.partition("://")[0]

    @property
    def path(self) -> str:
        """All between the scheme and the options."""
        return _QUERY.split(self.text.partition("://")[2], 1)[0]

    @property
    def name(self) -> str:
        return self.path.rstrip("/").rpartition("/")[2]

    @property
    def options(self) -> dict[str, str]:
        query = "".join(_QUERY.split(self.text, 1)[1:])
        pairs = (pair.partition("=") for pair in query.split("&") if pair)
        return {name: unquote(value) for name, _, value in pairs}

    @property
    def secrets(self) -> dict[str, str]:
        return _secrets.get(self, {})
