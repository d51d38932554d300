"""Personal tokens. The file keeps only their hashes, so a copy of it opens no server."""

import hashlib
import secrets
import unicodedata
from contextlib import suppress
from urllib.parse import urlsplit

from hilad.errors import InputError, SettingsError, StorageError
from hilad.session.answers import as_name, now
from hilad.session.roster import Roster

JOIN = "/join"


def link(origin: str, token: str) -> str:
    """A browser keeps a fragment to itself, so no server or proxy can log the token."""
    return f"{origin}{JOIN}#{token}"


def origin_of(url: str) -> str:
    """An address with no path, as a browser spells it in `Origin`."""
    with suppress(ValueError):
        parts = urlsplit(url)
        usual = {"http": 80, "https": 443}.get(parts.scheme)
        extra = parts.path.strip("/") or parts.query or parts.fragment or parts.username
        if usual and (host := parts.hostname) and not extra:
            host = f"[{host}]" if ":" in host else host.encode("idna").decode()
            return f"{parts.scheme}://{host}" + f":{parts.port}" * (parts.port not in (None, usual))
    raise SettingsError(f"give an address with no path, such as https://HOST:8443, not {url!r}")


class Invitations:
    def __init__(self, roster: Roster) -> None:
        self._roster = roster

    @property
    def address(self) -> str | None:
        """Where the session was last served."""
        found: str | None = self._roster.option("address")
        return found

    def served_at(self, origin: str) -> None:
        with suppress(StorageError):  # a link can do without
            self._roster.set_option("address", origin)

    def all(self) -> dict[str, str]:
        """When each reviewer was invited."""
        return dict(self._roster.read("SELECT who, at FROM invitations ORDER BY at, who"))

    def issue(self, who: str) -> str:
        """A new token for this reviewer. Their earlier one stops working."""
        who, token = as_name(who), secrets.token_urlsafe(32)
        with self._roster.writing() as database:
            for other in self.all():
                if other != who and _folded(other) == _folded(who):
                    raise InputError(
                        f"{other} is invited already; spell it so, or use another name"
                    )
            database.ask("DELETE FROM invitations WHERE who = ?", who)
            database.ask("INSERT INTO invitations VALUES (?, ?, ?)", _digest(token), who, now())
        return token

    def revoke(self, who: str) -> None:
        """Their token stops working and their open rows return to the queue. Verdicts stay."""
        if who not in (invited := self.all()):
            others = f"those invited are {', '.join(invited)}" if invited else "nobody is"
            raise InputError(f"{who} is not invited; {others}")
        with self._roster.writing() as database:
            for table in ("invitations", "claims"):
                database.ask(f"DELETE FROM {table} WHERE who = ?", who)

    def bearer(self, token: str) -> str | None:
        """Whose token this is."""
        found = self._roster.read("SELECT who FROM invitations WHERE digest = ?", _digest(token))
        return found[0][0] if found else None


def _digest(token: str) -> str:
    """A token has 256 random bits, so it needs neither a salt nor a slow hash."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
