"""An Excel workbook as what it is on disk: a zip archive of XML parts that refer to each other."""

import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from lxml import etree
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.cell import get_column_letter, range_boundaries

from autoseq._core.errors import AutoSeqError
from autoseq._tables.formats.sheets import EXCEL_ROWS, is_zip, unreadable
from autoseq._tables.origin import Origin
from autoseq._tables.table import MAX_COLUMNS

# lxml's elements. Tags are matched as "{*}name", since strict Open XML has namespaces of its own.
Element = Any
# A part may not pull in other files.
SAFE_PARSING = {"resolve_entities": False, "no_network": True, "load_dtd": False}
# For a part that is parsed whole, which takes about ten times its size in memory.
_MAX_PART_BYTES = 50 * 2**20
_DAMAGE = (
    etree.XMLSyntaxError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    ValueError,
    OverflowError,
    # zipfile's errors for an encrypted part and for an unknown compression.
    RuntimeError,
)


class Area(NamedTuple):
    """A rectangle of cells. Rows and columns count from 1, and both ends are included."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def parse(cls, reference: str) -> "Area":
        left, top, right, bottom = range_boundaries(reference.strip().upper())
        return cls(left or 1, top or 1, right or MAX_COLUMNS, bottom or EXCEL_ROWS)

    @classmethod
    def of(cls, element: Element) -> "Area":
        return cls.parse(element.attrib["ref"])

    def overlaps(self, other: "Area") -> bool:
        across = self.left <= other.right and other.left <= self.right
        return across and self.top <= other.bottom and other.top <= self.bottom

    def __str__(self) -> str:
        return f"{address(self.top, self.left)}:{address(self.bottom, self.right)}"


def address(row: int, column: int) -> str:
    return f"{get_column_letter(column)}{row}"


class Package:
    """Parts are parsed on demand and kept, so that an editor's changes to them can be saved."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self._names = {_key(name): name for name in archive.namelist()}
        self._roots: dict[str, Element] = {}
        self._as_parsed: dict[str, bytes] = {}

    def find(self, name: str) -> str | None:
        """The archive's own spelling of a part's name."""
        return self._names.get(_key(name))

    def root(self, part: str) -> Element:
        if part not in self._roots:
            if self.archive.getinfo(part).file_size > _MAX_PART_BYTES:
                raise ValueError(f"its part {part} holds over {_MAX_PART_BYTES // 2**20} MB")
            root = etree.fromstring(self.archive.read(part), etree.XMLParser(**SAFE_PARSING))
            check_no_doctype(root, part)
            self._roots[part], self._as_parsed[part] = root, serialized(root)
        return self._roots[part]

    def changed_parts(self) -> dict[str, bytes]:
        now = {part: serialized(root) for part, root in self._roots.items()}
        return {part: xml for part, xml in now.items() if xml != self._as_parsed[part]}

    def links_part(self, part: str) -> str | None:
        folder, name = posixpath.split(part.replace("\\", "/"))
        return self.find(posixpath.join(folder, "_rels", f"{name}.rels"))

    def links(self, part: str) -> Iterator[tuple[Element, str]]:
        """Each relationship from `part` to another part, with that part's name."""
        if not (links := self.links_part(part)):
            return
        folder = posixpath.dirname(part.replace("\\", "/"))
        for link in self.root(links).findall("{*}Relationship"):
            target = posixpath.normpath(posixpath.join("/", folder, link.get("Target", "")))
            if link.get("TargetMode") != "External" and (found := self.find(target)):
                yield link, found

    def related(self, part: str, kind: str) -> list[str]:
        return [name for link, name in self.links(part) if is_kind(link, kind)]

    @property
    def workbook(self) -> str:
        usual = self.find("xl/workbook.xml") or "xl/workbook.xml"
        return next(iter(self.related("", "officeDocument")), usual)

    def worksheets(self) -> dict[str, Element]:
        """By name, the workbook's entry for each sheet of cells. Others hold a chart or macros."""
        keys = {
            link.get("Id") for link, _ in self.links(self.workbook) if is_kind(link, "worksheet")
        }
        return {
            sheet.attrib["name"]: sheet
            for sheet in self.root(self.workbook).iterfind("{*}sheets/{*}sheet")
            if any(key.endswith("}id") and value in keys for key, value in sheet.items())
        }

    def sheet(self, name: str) -> tuple[int, str]:
        """A sheet's position among the tabs, and its part."""
        parts = {link.get("Id"): part for link, part in self.links(self.workbook)}
        for position, sheet in enumerate(self.root(self.workbook).iterfind("{*}sheets/{*}sheet")):
            if sheet.get("name") == name:
                keys = [value for key, value in sheet.items() if key.endswith("}id")]
                return position, parts[keys[0]]
        raise ValueError(f"it has no part for the sheet {name!r}")

    def totals_rows(self, sheet: str) -> list[Area]:
        """The cells in which the sheet's Excel tables show their totals."""
        areas = []
        for table in map(self.root, self.related(self.sheet(sheet)[1], "table")):
            if int(table.get("totalsRowCount", 0)):
                area = Area.of(table)
                areas.append(area._replace(top=area.bottom))
        return areas


@contextmanager
def open_package(origin: Origin) -> Iterator[Package]:
    with damage_explained(origin.path), zipfile.ZipFile(origin.file) as archive:
        yield Package(archive)


def is_package(origin: Origin) -> bool:
    """Whether the file is Open XML, as opposed to .xls, .xlsb or .ods under whatever name."""
    if not is_zip(origin.file):
        return False
    with open_package(origin) as package:
        return package.workbook.lower().endswith(".xml") and bool(package.find(package.workbook))


@contextmanager
def damage_explained(path: Path) -> Iterator[None]:
    try:
        yield
    except AutoSeqError:
        raise
    except _DAMAGE as error:
        raise unreadable(path, error) from error


def listed_entries(styles: Element, name: str) -> list[Element]:
    """The entries of one list in the styles, which cells refer to by position.

    Hancom wraps an entry in `AlternateContent`, whose last branch is the standard one.
    """
    return [
        entry.findall("*/*")[-1] if entry.tag.endswith("}AlternateContent") else entry
        for entry in styles.iterfind(f"{{*}}{name}/*")
    ]


def number_formats(styles: Element) -> dict[int, str]:
    entries = listed_entries(styles, "numFmts")
    return BUILTIN_FORMATS | {int(e.attrib["numFmtId"]): e.get("formatCode", "") for e in entries}


def is_kind(link: Element, kind: str) -> bool:
    return link.get("Type", "").endswith(f"/{kind}")


def is_on(flag: str | None) -> bool:
    return flag in ("1", "true")


def check_no_doctype(root: Element, part: str) -> None:
    if root.getroottree().docinfo.doctype:
        raise ValueError(f"its part {part} declares a document type, which Excel does not allow")


def serialized(root: Element) -> bytes:
    tree = root.getroottree()
    return etree.tostring(tree, encoding="UTF-8", xml_declaration=True, standalone=True)


def add_child(parent: Element, name: str, **attributes: object) -> Element:
    """A new last child, in its parent's namespace and so with its parent's prefix."""
    tag = parent.tag[: parent.tag.find("}") + 1] + name
    return etree.SubElement(parent, tag, {key: str(value) for key, value in attributes.items()})


def child_after(parent: Element, name: str, earlier: str) -> Element:
    """The child called `name`, made if absent. Excel insists that it follows those in `earlier`."""
    if (child := parent.find(f"{{*}}{name}")) is None:
        before = list(parent.iterchildren(*(f"{{*}}{tag}" for tag in earlier.split())))
        child = add_child(parent, name)
        parent.insert(parent.index(before[-1]) + 1 if before else 0, child)
    return child


def _key(name: str) -> str:
    return unquote(name).replace("\\", "/").lstrip("/").lower()
