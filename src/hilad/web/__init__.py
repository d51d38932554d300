"""The review page: its server, its HTTP API, and the files that the browser runs."""

from hilad.web.access import Access
from hilad.web.server import ReviewServer, serve

__all__ = ["Access", "ReviewServer", "serve"]
