"""The report as a Word file, through python-docx."""

import io
import re
import zipfile
from collections.abc import Sequence
from typing import IO

import docx
import numpy as np
from docx.document import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.shared import Mm, Pt, RGBColor

from browsegraph.core.arrays import Floats
from browsegraph.evidence.options import Group
from browsegraph.write.figure import write_png
from browsegraph.write.graphs import fit_for_xml
from browsegraph.write.report.parts import (
    TEXT_WIDTH_MM,
    Command,
    Figure,
    Part,
    Table,
    Text,
    flat,
)

_STYLES = {"title": "Title", "heading": "Heading 1", "caption": "Caption", "quote": "Quote"}
_COMMAND_STYLE = "macro"
_DATES = re.compile(rb"<dcterms:(created|modified) .*?</dcterms:\1>")
_TALLEST_FIGURE_MM = 200  # so that its caption has room on the same page


def write_word(parts: Sequence[Part], group: Group, stream: IO[bytes]) -> None:
    title = next(part for part in parts if isinstance(part, Text))
    document = _blank_document(flat("".join(title.pieces)))
    for part, following in zip(parts, [*parts[1:], None], strict=True):
        match part:
            case Text():
                is_quote = isinstance(following, Text) and following.kind == "quote"
                _add_text(document, part, is_quote or isinstance(following, Table | Command))
            case Table():
                _add_table(document, part)
            case Command():
                document.add_paragraph(fit_for_xml(part.line), _COMMAND_STYLE)
            case Figure():
                _add_figure(document, part, group)
    _save(document, stream)


def _blank_document(title: str) -> Document:
    document = docx.Document()
    page = document.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(25)
    properties = document.core_properties
    properties.author = properties.comments = ""
    properties.title = title[:250]
    for name in (*_STYLES.values(), _COMMAND_STYLE):
        font = document.styles[name].font
        font.color.rgb = RGBColor(0, 0, 0)
        font.italic = False
        font.bold = name == "Heading 1"
    document.styles["Normal"].font.name = "Times New Roman"
    document.styles["Quote"].paragraph_format.left_indent = Mm(10)
    return document


def _add_text(document: Document, text: Text, keeps_with_next: bool) -> None:
    paragraph = document.add_paragraph(style=_STYLES.get(text.kind))
    if keeps_with_next:
        paragraph.paragraph_format.keep_with_next = True
    for place, piece in enumerate(text.pieces):
        paragraph.add_run(flat(piece)).italic = place % 2 == 1


def _add_figure(document: Document, figure: Figure, group: Group) -> None:
    png = io.BytesIO()
    write_png(figure.map, group, png)
    width = min(Mm(TEXT_WIDTH_MM), Pt(figure.map.settings.picture.points or 0))
    picture = document.add_picture(png, width)
    if picture.height > Mm(_TALLEST_FIGURE_MM):
        picture.width = Mm(picture.width.mm * _TALLEST_FIGURE_MM / picture.height.mm)
        picture.height = Mm(_TALLEST_FIGURE_MM)
    document.paragraphs[-1].paragraph_format.keep_with_next = True
    *_, properties = document.element.xpath("//wp:docPr")
    properties.set("descr", flat(figure.description))


def _add_table(document: Document, table: Table) -> None:
    grid = document.add_table(0, len(table.columns), "Table Grid")
    for column, width in zip(grid.columns, _widths(table), strict=True):
        column.width = Mm(width)
    are_numbers = table.are_numbers
    for place, row in enumerate(table.rows):
        for cell, text, is_number in zip(grid.add_row().cells, row, are_numbers, strict=True):
            run = cell.paragraphs[0].add_run(flat(text))
            run.font.size = Pt(8)
            run.bold = place == 0
            if is_number:
                cell.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.RIGHT
    rows = document.element.xpath("(//w:tbl)[last()]/w:tr")
    for row in rows:  # each stays whole on its page
        row.get_or_add_trPr().append(OxmlElement("w:cantSplit"))
    rows[0].get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # repeated on each page
    document.add_paragraph()


def _widths(table: Table) -> Floats:
    """In millimetres. Each column has room for its longest word, and the text shares the rest."""
    columns = [[title, *cells] for title, cells in table.columns.items()]
    longest_word = np.array(
        [max(len(word) for cell in column for word in cell.split(" ")) for column in columns]
    ).clip(5, 20)
    longest_cell = np.array([max(map(len, column)) for column in columns]).clip(max=50)
    least = 5 + 1.9 * longest_word
    wanted = np.where(table.are_numbers, 1, (longest_cell - longest_word).clip(min=1))
    widths = least + wanted / wanted.sum() * max(TEXT_WIDTH_MM - least.sum(), 0)
    return np.asarray(widths * TEXT_WIDTH_MM / widths.sum())


def _save(document: Document, stream: IO[bytes]) -> None:
    """Save without any date, so that the same report has the same bytes.

    python-docx would date the document as its template is, 2013, and each part as today.
    """
    saved = io.BytesIO()
    document.save(saved)
    packed = io.BytesIO()
    with zipfile.ZipFile(saved) as parts, zipfile.ZipFile(packed, "w") as archive:
        for name in parts.namelist():
            content = parts.read(name)
            if name == "docProps/core.xml":
                content = _DATES.sub(b"", content)
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    stream.write(packed.getvalue())
