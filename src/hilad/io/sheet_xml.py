"""What the XML of an xlsx file shows and its reader does not."""

import posixpath
import re
from io import BytesIO
from xml.etree import ElementTree
from zipfile import ZipFile

from hilad.table.schema import counted

_BOOK, _STYLES = "xl/workbook.xml", "xl/styles.xml"
_FORMULA = re.compile(
    rb"<(?:\w+:)?c\b([^>]*)><(?:\w+:)?f\b[^>]*(?:/>|>[^<]*<[^>]*>)(<(?:\w+:)?v\b[^>]*>)?([^<]*)"
)
_STYLED_NUMBER = re.compile(
    rb'<(\w+:|)c\b([^>]*\bs="(\d+)"[^>]*)>(?:<\1f\b[^>]*(?:/>|>[^<]*<[^>]*>))?'
    rb"<\1v>(-?\d[\d.eE+-]*)</\1v>"
)
_LARGE = re.compile(rb"v>-?(?:\d{9}|[\d.]++[eE]\+?\d)")
_ELAPSED = re.compile(r"\[(h+|m+|s+)\]", re.IGNORECASE)
_BUILT_IN_ELAPSED = "46"
_MOST_DAYS = 999_999_999  # in a `timedelta`


class SheetXml:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        links = self._parsed("xl/_rels/workbook.xml.rels")
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        self._members = {
            sheet.get("name"): posixpath.normpath(posixpath.join("/xl", targets[value]))[1:]
            for sheet in self._parsed(_BOOK).iterfind("{*}sheets/{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id")
        }

    @classmethod
    def of(cls, archive: ZipFile) -> "SheetXml | None":
        """None for any other kind of workbook, or one that is laid out unusually."""
        try:
            found = cls(archive)
        except (KeyError, ElementTree.ParseError):
            return None
        members = set(found._members.values())
        return found if members and members <= set(archive.namelist()) else None

    def _parsed(self, member: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._archive.read(member))

    def _xml(self, sheet: str) -> bytes:
        return self._archive.read(self._members[sheet])

    def filled(self, sheet: str) -> int:
        """Grows with the number of cells that hold something, however far apart they lie."""
        xml = self._xml(sheet)
        return xml.count(b"v>") + xml.count(b"is>")

    def formula_notes(self, sheet: str) -> list[str]:
        """Programs that write formulas do not calculate them: they save nothing, or 0."""
        xml = self._xml(sheet)
        formulas = _FORMULA.findall(xml) if b"f>" in xml else []
        # A text formula may well have given "".
        unsaved = [c for c, tag, value in formulas if not (value or (tag and b't="str"' in c))]
        what = "no saved value, read as gaps"
        if formulas and all(value == b"0" for _, _, value in formulas):
            stale = re.search(rb'fullCalcOnLoad="(1|true)"', self._archive.read(_BOOK))
            unsaved, what = [c for c, _, _ in formulas if stale], "0 for a value, never calculated"
        if not unsaved:
            return []
        columns = dict.fromkeys(re.findall(r'\br="([A-Z]+)', b" ".join(unsaved).decode()))
        return [
            f"{counted(len(unsaved), 'formula')} with {what} (column {', '.join(columns)} of the "
            "sheet); open the workbook in a spreadsheet and save it again"
        ]

    def without_endless_times(self, sheet: str) -> BytesIO | None:
        """A mended copy of the workbook, if a number is too large for the time it is shown as.

        One such cell would keep the whole sheet from being read. As a duration it becomes text.
        """
        xml = self._xml(sheet)
        if _STYLES not in self._archive.namelist() or not _LARGE.search(xml):
            return None
        durations = self._duration_styles()

        def mended(cell: re.Match[bytes]) -> bytes:
            prefix, attributes, style, days = cell.groups()
            attributes = re.sub(rb' (t="n"|s="\d+")', b"", attributes)
            if b' t="' in attributes or abs(float(days)) < _MOST_DAYS:
                return cell[0]
            if int(style) in durations:
                attributes, days = attributes + b' t="str"', days + b" days"
            elif float(days) > 0:  # as a date, the reader gives the number
                return cell[0]
            return b"<%sc%s><%sv>%s</%sv>" % (prefix, attributes, prefix, days, prefix)

        if (changed := _STYLED_NUMBER.sub(mended, xml)) == xml:
            return None
        with ZipFile(copy := BytesIO(), "w") as archive:
            for name in self._archive.namelist():
                is_sheet = name == self._members[sheet]
                archive.writestr(name, changed if is_sheet else self._archive.read(name))
        return copy

    def _duration_styles(self) -> set[int]:
        styles = self._parsed(_STYLES)
        elapsed = {_BUILT_IN_ELAPSED} | {
            shown.get("numFmtId")
            for shown in styles.iterfind("{*}numFmts/{*}numFmt")
            if _ELAPSED.search(shown.get("formatCode", ""))
        }
        formats = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        return {at for at, style in formats if style.get("numFmtId") in elapsed}
