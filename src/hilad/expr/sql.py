"""Write conditions as SQL."""


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Dialect:
    name = "portable"


PORTABLE = Dialect()
