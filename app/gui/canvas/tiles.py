"""A cache of drawn tiles, filled by worker threads in the order that the view asks for."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Condition, Thread
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QImage

from ....engine.box import Box

TILE_PX = 256
_MOST_TILES = 1200
_WORKERS = 2

Render = Callable[[Box, float], NDArray[np.uint8] | None]
"""RGBA for a box of the grid whose pixel is so many of the image's; None if there is nothing to draw."""


class Key(NamedTuple):
    layer: str
    level: int
    column: int
    row: int

    @property
    def step(self) -> float:
        return 2**self.level

    @property
    def box(self) -> Box:
        return Box(0, 0, TILE_PX, TILE_PX).moved(self.column * TILE_PX, self.row * TILE_PX)

    def touches(self, image_box: Box) -> bool:
        return not (self.box.grown(2).scaled(self.step, self.step) & image_box).empty


@dataclass
class Tile:
    """A stale tile is drawn until its successor arrives, so that nothing flickers."""

    image: QImage | None = None
    stale: bool = False


def to_image(rgba: NDArray[np.uint8]) -> QImage:
    pixels = np.ascontiguousarray(rgba)
    view = QImage(pixels.data, pixels.shape[1], pixels.shape[0], pixels.strides[0], QImage.Format.Format_RGBA8888)
    opaque = pixels[..., 3].min() == 255
    return view.convertToFormat(QImage.Format.Format_RGB32 if opaque else QImage.Format.Format_ARGB32_Premultiplied)


class TileCache(QObject):
    arrived = Signal()
    failed = Signal(object)
    _rendered = Signal(object, object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._tiles: OrderedDict[Key, Tile] = OrderedDict()
        self._wanted: list[tuple[Key, Box, Render]] = []
        self._started: dict[Key, Tile] = {}
        self._condition = Condition()
        self._threads: list[Thread] = []
        self._failing: set[str] = set()
        self._rendered.connect(self._store, Qt.ConnectionType.QueuedConnection)

    def get(self, key: Key) -> Tile | None:
        if key in self._tiles:
            self._tiles.move_to_end(key)
        return self._tiles.get(key)

    def want(self, requests: Sequence[tuple[Key, Box, Render]]) -> None:
        """Replaces the earlier wishes, so that tiles that have left the view are never drawn."""
        with self._condition:
            self._wanted = [request for request in reversed(requests) if request[0] not in self._started]
            self._condition.notify_all()
        if requests and not self._threads:
            self._threads = [Thread(target=self._work, name="overflight-tiles", daemon=True) for _ in range(_WORKERS)]
            for thread in self._threads:
                thread.start()

    def outdate(self, layers: Sequence[str], image_box: Box | None = None) -> None:
        with self._condition:
            self._wanted = [request for request in self._wanted if request[0].layer not in layers]
            for key, tile in (*self._tiles.items(), *self._started.items()):
                if key.layer in layers and (image_box is None or key.touches(image_box)):
                    tile.stale = True

    def clear(self) -> None:
        with self._condition:
            self._tiles.clear()
            self._started.clear()
            self._failing.clear()
            self._wanted = []

    def stop(self) -> None:
        """Returns once no tile is being drawn any more."""
        self.clear()
        with self._condition:
            threads, self._threads = self._threads, []
            self._condition.notify_all()
        for thread in threads:
            thread.join()

    def _work(self) -> None:
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self._wanted or not self._threads)
                if not self._threads:
                    return
                key, box, render = self._wanted.pop()
                tile = self._started[key] = Tile()
            failure = None
            try:
                rgba = render(box, key.step)
                tile.image = None if rgba is None or not rgba[..., 3].any() else to_image(rgba)
            except Exception as error:
                failure = error
            self._rendered.emit(key, tile, failure)

    def _store(self, key: Key, tile: Tile, failure: Exception | None) -> None:
        key = Key(*key)
        with self._condition:
            if self._started.get(key) is not tile:
                return
            self._tiles[key] = self._started.pop(key)
            while len(self._tiles) > _MOST_TILES:
                self._tiles.popitem(last=False)
        if failure and key.layer not in self._failing:
            self._failing.add(key.layer)
            self.failed.emit(failure)
        self.arrived.emit()
