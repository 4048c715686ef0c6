"""The layers of the current image, kept in step with the workspace."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QObject, Signal

from ....engine.analysis.comparison import Matching
from ....engine.analysis.scores import OTHER
from ....engine.box import Box
from ....engine.imagery.overview import Pictures
from ....engine.imagery.references import open_reference, reference_sources
from ....engine.maps.legend import NO_DATA
from ....engine.maps.sheet import Sheet
from ....engine.vectors.layer import VectorLayer
from ..flows.scoring import Scoring
from ..jobs import Job
from ..workspace import Workspace
from . import renderers
from .tiles import Render, TileCache

if TYPE_CHECKING:
    from ....training.learning.preview import Preview

IMAGERY = "imagery"
REFERENCE = "reference:"

# Lines are drawn up to eight times finer than the image, so that they stay thin when zoomed in.
LINE_LEVEL = -3


@dataclass(frozen=True)
class Layer:
    key: str
    title: str
    render: Render
    finest_level: int = 0
    smooth: bool = False


class LayerStack(QObject):
    """``layers`` runs from the bottom up."""

    changed = Signal()

    def __init__(self, workspace: Workspace, scoring: Scoring) -> None:
        super().__init__(workspace)
        self.layers: list[Layer] = []
        self.tiles = TileCache(self)
        self._workspace, self._scoring = workspace, scoring
        self.pictures: Pictures | None = None
        self._references: dict[str, Pictures | VectorLayer] = {}
        self.preview: Preview | None = None
        self._extras: dict[str, list[Layer]] = {}
        self._jobs: list[Job] = []
        self._looks: dict[str, object] = {}
        self.tiles.failed.connect(workspace.problem)
        workspace.closing.connect(self.tiles.stop)
        workspace.image_changed.connect(self._start_afresh)
        workspace.mapped.connect(partial(self._update, ("prediction", "confidence", "errors")))
        workspace.painted.connect(partial(self._update, ("prediction", "corrections", "errors")))
        for signal in (workspace.classes_changed, workspace.display_changed, scoring.changed):
            signal.connect(self._update)

    def set_extras(self, owner: str, layers: list[Layer]) -> None:
        """Layers that another part of the window shows on top, until it sets others or the image changes."""
        self._extras[owner] = layers
        self._update()

    def set_preview(self, preview: "Preview | None") -> None:
        if preview is not self.preview:
            self.preview = preview
            self._update(("prediction", "confidence"))

    def as_shown(self, sheet: Sheet) -> Sheet:
        """With what Learn previews in place of the map."""
        return self.preview.over(sheet) if self.preview else sheet

    def add_reference(self, file: Path) -> None:
        def open_all(sources: list[Path]) -> None:
            for source in sources:
                self._open_reference(str(source))

        self._jobs.append(self._workspace.jobs.start(None, lambda _: reference_sources(file), open_all))

    def _open_reference(self, path: str) -> None:
        sheet, entry = self._workspace.sheet, self._workspace.entry
        assert sheet is not None

        def opened(content: Pictures | VectorLayer) -> None:
            self._references[path] = content
            if isinstance(content, Pictures):
                self._build(content, REFERENCE + path)
            if path not in entry.references:
                entry.references.append(path)
            self._workspace.redisplay()

        self._jobs.append(
            self._workspace.jobs.start(
                None, lambda _: open_reference(Path(path), sheet.imagery.grid), opened, self._workspace.tell
            )
        )

    def remove_reference(self, key: str) -> None:
        path = key.removeprefix(REFERENCE)
        del self._references[path]
        self._workspace.entry.references.remove(path)
        self._workspace.redisplay()

    def _start_afresh(self) -> None:
        while self._jobs:
            self._jobs.pop().abandon()
        self.tiles.clear()
        self._references.clear()
        self._extras.clear()
        sheet = self._workspace.sheet
        self.pictures = Pictures(sheet.imagery) if sheet else None
        if self.pictures:
            self._build(self.pictures, IMAGERY)
            for path in self._workspace.entry.references:
                self._open_reference(path)
        self._update()

    def _build(self, pictures: Pictures, key: str) -> None:
        def work(job: Job) -> None:
            pictures.build(
                job.progress, lambda box: job.post(partial(self._outdate, key, box if key == IMAGERY else None))
            )

        if pictures.needs_building:
            self._jobs.append(self._workspace.jobs.start("Preparing the zoomed-out view", work))

    def _outdate(self, key: str, box: Box | None) -> None:
        self.tiles.outdate([key], box)
        self.tiles.arrived.emit()

    def _update(self, touched: tuple[str, ...] = (), box: Box | None = None) -> None:
        """Tiles are redrawn where ``touched`` layers changed, and everywhere for a layer whose look did."""
        sheet = self._workspace.sheet
        # Others may hear of a new image, and report a change, before this stack has.
        current = sheet and self.pictures and self.pictures.imagery is sheet.imagery
        described = self._describe(sheet) if sheet and current else []
        self.layers = [layer for layer, _ in described]
        looks = {layer.key: look for layer, look in described}
        self.tiles.outdate(touched, box)
        self.tiles.outdate([key for key, look in looks.items() if key not in self._looks or self._looks[key] != look])
        self._looks = looks
        self.changed.emit()

    def _describe(self, sheet: Sheet) -> list[tuple[Layer, object]]:
        """Each layer, with a value that differs whenever it would look different."""
        assert self.pictures is not None
        workspace, result = self._workspace, self._scoring.result
        manifest, stretch = workspace.project.manifest, workspace.entry.stretch
        palette = renderers.shown_palette(sheet.classes, manifest.hidden_classes)
        colours = (palette.tobytes(), sheet.classes.positions)
        images, vectors = (
            [
                (Layer(REFERENCE + path, Path(path).name, renderers.reference(sheet, content), LINE_LEVEL, True), None)
                for path, content in self._references.items()
                if isinstance(content, kind)
            ]
            for kind in (Pictures, VectorLayer)
        )
        layers: list[tuple[Layer, object]] = [
            (Layer(IMAGERY, workspace.entry.name, renderers.imagery(self.pictures, stretch), smooth=True), stretch),
            *images,
        ]
        if sheet.prediction:
            style = {"outlines": manifest.outlines, "under_corrections": workspace.layer("corrections").visible}
            shown = self.as_shown(sheet)
            render = renderers.prediction(shown, palette, **style)
            title = "Prediction" if shown is sheet else "Prediction (preview)"
            layers.append(
                (
                    Layer("prediction", title, render, LINE_LEVEL * manifest.outlines, manifest.outlines),
                    (colours, style),
                )
            )
            layers.append((Layer("confidence", "Confidence", renderers.confidence(shown)), None))
        layers.append((Layer("corrections", "Corrections", renderers.corrections(sheet, palette), LINE_LEVEL), colours))
        if result and (matching := result.matching):
            read_truth = partial(result.scoreboard.read_truth, sheet)
            corrected, cell = self._scoring.shows_corrected, self._scoring.cell
            look = (result.scoreboard, colours, matching.of_truth.tobytes(), matching.of_map.tobytes())
            render = renderers.errors(read_truth, sheet.corrected if corrected else sheet.predicted, matching, cell)
            layers.append(
                (Layer("truth", "Ground truth", renderers.truth(read_truth, _truth_palette(palette, matching))), look)
            )
            layers.append((Layer("errors", "Errors", render), (look, corrected, cell)))
        return [*layers, *vectors, *((each, each) for extras in self._extras.values() for each in extras)]


def _truth_palette(palette: NDArray[np.uint8], matching: Matching) -> NDArray[np.uint8]:
    """A true class takes the colour of the map's class that it is scored as."""
    by_label = np.zeros_like(palette)
    by_label[matching.of_map[::-1]] = palette[::-1]
    by_label[[NO_DATA, *(at for at, label in enumerate(matching.labels) if label == OTHER)]] = 0
    return by_label[matching.of_truth]
