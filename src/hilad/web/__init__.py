"""The review page: a local server, its HTTP API, and the files that the browser runs."""

from hilad.web.server import ReviewServer, serve

__all__ = ["ReviewServer", "serve"]
