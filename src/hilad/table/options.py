"""What a user can say about how a table is to be read."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from hilad.archive import archived
from hilad.errors import SettingsError, choose
from hilad.table.schema import Kind

_KINDS = {kind.value: kind for kind in Kind}
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}


@archived()
@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Overrides, and answers to what a file leaves open. `None` means: work it out.

    Attributes:
        ignore: columns that are shown but not learned from.
        types: column name to kind: number, category, boolean, time, id, text or vector.
        encoding: of a text file that is not UTF-8, such as `cp1252` or `utf-16`.
        delimiter: the character between cells, or `tab`.
        decimal: the decimal mark, `.` or `,`.
        date_order: `dmy`, `mdy` or `ymd`, for dates such as 01/02/03.
        sheet: the name of a workbook's sheet.
        header_row: the row that holds the column names, from 1; 0 if there is none.
        keep_totals: read a file's last rows as data even if they are totals or footers.
    """

    ignore: tuple[str, ...] = ()
    types: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    keep_totals: bool = False

    def __post_init__(self) -> None:
        for name, value in self._normalised().items():
            object.__setattr__(self, name, value)
        mark = self.delimiter
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise SettingsError(f"the delimiter must be one ASCII character or tab, not {mark!r}")
        if self.decimal not in (None, ".", ","):
            raise SettingsError(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise SettingsError(f"the date order must be dmy, mdy or ymd, not {self.date_order!r}")
        row = self.header_row
        if row is not None and (type(row) is not int or row < 0):
            raise SettingsError(f"the header row counts from 1, or is 0 for none; not {row!r}")
        if not isinstance(self.keep_totals, bool):
            raise SettingsError(f"keep_totals is True or False, not {self.keep_totals!r}")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, TypeError, ValueError):
            raise SettingsError(
                f"unknown encoding {self.encoding!r}; common ones are utf-8, cp1252 and utf-16"
            ) from None

    def _normalised(self) -> dict[str, Any]:
        ignore: Any = self.ignore
        types: Any = {} if self.types is None else self.types
        if not isinstance(types, Mapping):
            raise SettingsError("types must map column names to kinds, as in {'zip': 'category'}")
        if not hasattr(ignore, "__iter__") or isinstance(ignore, str):
            ignore = () if ignore is None else (ignore,)
        mark = self.delimiter
        return {
            "ignore": tuple(dict.fromkeys(map(str, ignore))),
            "types": {str(c): choose("kind", str(k), _KINDS).value for c, k in types.items()},
            "delimiter": None if mark is None else _DELIMITER_NAMES.get(str(mark), str(mark)),
        }

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"ignore": list(self.ignore)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "ReadOptions":
        return cls(**stored)


DEFAULTS = ReadOptions()
