"""File systems for lakes: a bucket on an S3-compatible store, or this machine's disk."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from hilad.errors import InputError, choose
from hilad.io.addresses import S3, Address
from hilad.io.content import blamed_on

Root = Address | str  # a URL, or a local folder's full path

TIMEOUT_SECONDS = 60
_OPTIONS = ("endpoint_override", "scheme", "region", "anonymous")
_SECRETS = ("access_key", "secret_key", "session_token")
_CAUSES = {
    "ACCESS_DENIED|SIGNATURE|INVALID_ACCESS_KEY|HTTP status 40[13]|403 Forbidden": (
        "access is denied; check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and their rights"
    ),
    "NO_SUCH_BUCKET": "there is no such bucket; check the URL",
    "NETWORK_CONNECTION": (
        "the connection to the store failed; check that it is up, and AWS_ENDPOINT_URL"
    ),
}


def settings(address: Address) -> dict[str, str]:
    """From the URL, and else from the environment. The library finds any credentials not given."""
    if address.scheme != S3:
        raise InputError(f"{address} is no place for files; give a path or s3://…")
    given = address.options | address.secrets
    for name in given:
        choose("option in an S3 URL", name, dict.fromkeys((*_OPTIONS, *_SECRETS)))
    usual = {
        "endpoint_override": os.getenv("AWS_ENDPOINT_URL_S3") or os.getenv("AWS_ENDPOINT_URL"),
        "region": os.getenv("AWS_REGION") or os.getenv("AWS_DEFAULT_REGION"),
    }
    found = {name: value for name, value in (usual | given).items() if value}
    scheme = found.pop("scheme", "https")
    if endpoint := found.get("endpoint_override"):
        found["endpoint_override"] = endpoint if "://" in endpoint else f"{scheme}://{endpoint}"
        found.setdefault("region", "us-east-1")  # or Amazon would be asked about the bucket
    return found


def file_system(root: Root) -> Any:
    from pyarrow import fs

    if isinstance(root, str):
        return fs.LocalFileSystem()
    # The environment only keys the cache: the library reads it when a file system is made.
    environment = tuple(item for item in os.environ.items() if item[0].startswith("AWS_"))
    return _bucket(root.path.partition("/")[0], tuple(settings(root).items()), environment)


@lru_cache(maxsize=8)
def _bucket(name: str, given: tuple[tuple[str, str], ...], environment: object) -> Any:
    from pyarrow import fs

    options: dict[str, Any] = dict(given)
    options["anonymous"] = options.get("anonymous", "").lower() in ("true", "1")
    options["region"] = options.get("region") or fs.resolve_s3_region(name)
    return fs.S3FileSystem(request_timeout=TIMEOUT_SECONDS, **options)


@contextmanager
def reaching(name: str) -> Iterator[None]:
    """`blamed_on`, with a store's failures in plain words."""
    with blamed_on(name):
        try:
            yield
        except OSError as error:
            for signs, cause in _CAUSES.items():
                if re.search(signs, str(error)):
                    raise InputError(cause) from error
            raise
