"""Where a review is served, and under which names it answers."""

import ipaddress
import os
import ssl
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

from hilad.errors import SettingsError
from hilad.session.invitations import origin_of


@dataclass(frozen=True, kw_only=True)
class Access:
    """By default, plain HTTP on loopback. With a certificate or a proxy, the review is `shared`.

    Attributes:
        host: the address to listen on.
        certificate, key: PEM files. The certificate's may hold the key too.
        url: the address that colleagues open, if that is not `host` and the port.
        proxy: the same, for a reverse proxy that provides TLS.
    """

    host: str = "127.0.0.1"
    certificate: str | os.PathLike[str] | None = None
    key: str | os.PathLike[str] | None = None
    url: str | None = None
    proxy: str | None = None

    def __post_init__(self) -> None:
        if not (self.shared or is_loopback(self.host)):
            raise SettingsError(
                f"serving at {self.host or 'every address'} needs TLS; give --certificate FILE, "
                "or --proxy URL if a reverse proxy provides it"
            )
        if (self.key or self.url) and not self.certificate:
            raise SettingsError("--private-key and --url go with --certificate")
        if self.url and self.proxy:
            raise SettingsError("--proxy is the address that colleagues open; leave out --url")
        if (public := self.url or self.proxy) and not origin_of(public).startswith("https://"):
            raise SettingsError(f"{public} would carry tokens in the clear; use https://")
        address = _address(self.host)
        if not public and (not self.host or (address and address.is_unspecified)):
            raise SettingsError("say with --url https://NAME:PORT which address colleagues open")
        _ = self.tls  # a bad certificate is refused now, before a long start

    @property
    def shared(self) -> bool:
        """Whether only invited reviewers get in."""
        return bool(self.certificate or self.proxy)

    def check_reviewer(self, who: str | None) -> None:
        if self.shared and who is not None:
            raise SettingsError(
                "in a shared review each link gives its own name; leave out --who, "
                "and make your own link with hilad invite"
            )

    def direct(self, port: int) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host or "0.0.0.0"
        return f"{'https' if self.certificate else 'http'}://{host}:{port}"

    def origin(self, port: int) -> str:
        """As a browser spells the page's."""
        return origin_of(self.proxy or self.url or self.direct(port))

    @cached_property
    def tls(self) -> ssl.SSLContext | None:
        if not self.certificate:
            return None
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)  # TLS 1.2 or later
        try:
            context.load_cert_chain(self.certificate, self.key)
        except OSError as error:
            cause = "" if isinstance(error, ssl.SSLError) else f" ({error.strerror})"
            raise SettingsError(
                f"cannot use {self.certificate} and its key{cause}; "
                "give a PEM certificate with --certificate, and its own key with --private-key"
            ) from error
        return context


def host_name(header: str) -> str:
    """A Host header without its port. One that is malformed gives nothing."""
    try:
        parts = urlsplit(f"//{header}")
        whole = parts.netloc == header and parts.username is None and parts.port != 0
    except ValueError:
        return ""
    return (parts.hostname or "") if whole else ""


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def is_literal(host: str) -> bool:
    """Unlike a name, a number cannot be pointed at this server by another site."""
    return host == "localhost" or _address(host) is not None


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
