"""One router for each part of the page. `hilad.web.api` lists them."""
