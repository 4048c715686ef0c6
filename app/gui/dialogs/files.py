"""The system's file dialogs, which start where the last one ended."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QHBoxLayout, QLineEdit, QPushButton, QWidget

from ....engine.imagery.raster import IMAGE_ENDINGS
from ....engine.models.catalogue import MODEL_ENDINGS
from ....engine.vectors.layer import VECTOR_ENDINGS
from ....engine.video.footage import VIDEO_ENDINGS
from ..home import settings


def _filter(title: str, endings: tuple[str, ...]) -> str:
    # Cameras write their endings in capitals, and some file dialogs mind that.
    return f"{title} ({' '.join(f'*{ending} *{ending.upper()}' for ending in endings)});;All files (*)"


IMAGES = _filter("Images and videos", IMAGE_ENDINGS + VIDEO_ENDINGS)
ORTHOPHOTOS = _filter("Images", IMAGE_ENDINGS)
TELEMETRY = _filter("Telemetry", (".srt",))
VECTORS = _filter("Vector layers", VECTOR_ENDINGS)
LABELS = _filter("Rasters and vector layers", IMAGE_ENDINGS + VECTOR_ENDINGS)
MODELS = _filter("Models", MODEL_ENDINGS)
LEGENDS = _filter("Legends", (".json",))


def last_folder() -> Path:
    return Path(str(settings().value("folder", str(Path.home()))))


def choose(parent: QWidget, title: str, kinds: str) -> Path | None:
    return _noted(QFileDialog.getOpenFileName(parent, title, str(last_folder()), kinds)[0])


def choose_several(parent: QWidget, title: str, kinds: str) -> list[Path]:
    return [
        path
        for name in QFileDialog.getOpenFileNames(parent, title, str(last_folder()), kinds)[0]
        if (path := _noted(name))
    ]


def choose_folder(parent: QWidget, title: str) -> Path | None:
    return _noted(QFileDialog.getExistingDirectory(parent, title, str(last_folder())))


def choose_new(parent: QWidget, title: str, kinds: str, suggested: str) -> Path | None:
    """The dialog itself asks before it returns a file that exists."""
    return _noted(QFileDialog.getSaveFileName(parent, title, str(last_folder() / suggested), kinds)[0])


def _noted(name: str) -> Path | None:
    if not name:
        return None
    settings().setValue("folder", str(Path(name).parent))
    return Path(name)


class FileField(QWidget):
    """A path that can be typed or browsed for."""

    def __init__(self, text: str, placeholder: str, browse: Callable[[], Path | None]) -> None:
        super().__init__()
        self.line = QLineEdit(text, placeholderText=placeholder)
        button = QPushButton("Browse…", autoDefault=False)
        button.clicked.connect(lambda: self.line.setText(str(browse() or self.line.text())))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.line, 1)
        layout.addWidget(button)

    @property
    def value(self) -> str | None:
        return self.line.text().strip() or None
