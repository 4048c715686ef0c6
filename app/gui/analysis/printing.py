"""The report as a file, made in a child process. Qt lays out the same page for the PDF."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QMarginsF, QRectF, QSizeF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QGuiApplication,
    QPageLayout,
    QPageSize,
    QPainter,
    QPdfWriter,
    QTextCursor,
    QTextDocument,
    QTextFormat,
)

from ....engine.analysis.settings import Cover
from ....engine.analysis.store import Store
from ....engine.errors import OverflightError
from ....engine.progress import Progress
from ....engine.storage.outputs import staged

# At this resolution, the page's 700 pixels fill A4 between its margins.
_DPI, _MARGIN_MM, _FOOT_PX = 100, 15, 28
# What must fit below a heading of each level. A section starts with its map.
_ROOM_PX = {2: 760, 3: 130}


def write_kept_report(store: Store, kinds: Sequence[str], cover: Cover, output: Path, progress: Progress) -> None:
    """Replaces ``output``; the window has asked about that."""
    from ....engine.analysis.running import kept_results, report
    from ....engine.report.page import render_report

    results = kept_results(store, kinds)
    if output.suffix.lower() != ".pdf":
        report(results, output, cover, overwrite=True)
        return
    page = render_report(results, cover)
    progress(0.6)
    _application = QGuiApplication.instance() or QGuiApplication(["overflight"])
    with staged(output, overwrite=True) as draft:
        _print(page, draft)
        if not draft.read_bytes().rstrip().endswith(b"%%EOF"):
            raise OverflightError(f"Could not write {output}; the disk may be full.")


def paginated(page: str, page_width: int, page_height: int) -> QTextDocument:
    """No heading is left alone at the foot of a page."""
    document = QTextDocument()
    document.setDocumentMargin(0)
    document.setUseDesignMetrics(True)
    document.setHtml(page)
    document.setPageSize(QSizeF(page_width, page_height))
    # Asking for this finishes the layout. Qt loses paragraphs from a document that is changed before then.
    document.pageCount()
    block = document.begin()
    while block.isValid():
        if needed := _ROOM_PX.get(block.blockFormat().headingLevel()):
            left = page_height - document.documentLayout().blockBoundingRect(block).top() % page_height
            if left < needed:
                cursor, broken = QTextCursor(block), block.blockFormat()
                broken.setPageBreakPolicy(QTextFormat.PageBreakFlag.PageBreak_AlwaysBefore)
                cursor.setBlockFormat(broken)
                document.pageCount()
        block = block.next()
    return document


def _print(page: str, path: Path) -> None:
    writer = QPdfWriter(str(path))
    writer.setResolution(_DPI)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(_MARGIN_MM, _MARGIN_MM, _MARGIN_MM, 10), QPageLayout.Unit.Millimeter)
    width, height = writer.width(), writer.height() - _FOOT_PX
    document = paginated(page, width, height)
    title = document.metaInformation(QTextDocument.MetaInformation.DocumentTitle)
    writer.setTitle(title)
    writer.setCreator("Overflight")
    font, foot = QFont(), QRectF(0, height, width, _FOOT_PX)
    font.setPixelSize(10)
    with QPainter(writer) as painter:
        for number in range(document.pageCount()):
            if number:
                writer.newPage()
            painter.save()
            painter.translate(0, -number * height)
            document.drawContents(painter, QRectF(0, number * height, width, height - 1))
            painter.restore()
            painter.setFont(font)
            painter.setPen(QColor("#5d6675"))
            text = f"{title} · {number + 1} of {document.pageCount()}"
            painter.drawText(foot, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom, text)
