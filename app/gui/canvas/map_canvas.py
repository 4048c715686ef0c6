"""The map. It draws whatever tiles are ready and never waits for one."""

from dataclasses import dataclass, replace
from itertools import product
from math import ceil, floor, log2

from PySide6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QFocusEvent, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from ....engine.box import Box
from ..tools.tool import Tool, shape_path
from ..workspace import Workspace
from .decorations import draw_cased, draw_scale_and_north, draw_swipe
from .layers import IMAGERY, Layer, LayerStack
from .tiles import TILE_PX, Key, Render
from .viewport import Viewport

_Request = tuple[Key, Box, Render]
_GRIP_PX = 14


@dataclass(frozen=True)
class Live:
    """A frame with its own overlay, shown in place of the layers.

    One that is ``standing_in`` is the current image, and goes once that image's tiles are ready.
    """

    picture: QImage
    overlay: QImage | None = None
    standing_in: bool = False


class MapCanvas(QWidget):
    hovered = Signal(object)
    """With the image position under the pointer, or None."""
    pointed = Signal(object)
    """With the image position of a right click that no tool had a use for."""
    tapped = Signal()
    """Space was pressed and let go without panning."""
    interrupted = Signal()
    """A tool was used on a frame that is not the current image."""

    def __init__(self, workspace: Workspace, stack: LayerStack) -> None:
        super().__init__()
        self._workspace, self._stack = workspace, stack
        self.viewport: Viewport | None = None
        self.tool = Tool(workspace)
        self.pointer: QPointF | None = None
        self.settled = False
        """Whether the last frame had every tile that it needed."""
        self.live: Live | None = None
        self._swipe: float | None = None
        self._peeking = self._space = self._tapping = self._fitted = False
        self._dragging: str | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(320, 240)
        workspace.image_changed.connect(self._restore_view)
        for signal in (stack.changed, stack.tiles.arrived, workspace.brush_changed, workspace.state_changed):
            signal.connect(self._repaint_soon)

    def set_tool(self, tool: Tool) -> None:
        self.tool.reset()
        self.tool = tool
        self.setCursor(tool.cursor)
        self.update()

    def show_live(self, live: Live | None) -> None:
        self.live = live
        self._repaint_soon()

    def set_swipe(self, on: bool) -> None:
        self._swipe = 0.5 if on else None
        self.update()

    def set_peeking(self, on: bool) -> None:
        self._peeking = on
        self.update()

    def look_at(self, viewport: Viewport, *, fitted: bool = False) -> None:
        """A ``fitted`` view keeps showing the whole image as the window changes size."""
        self.viewport, self._fitted = viewport, fitted
        self._workspace.entry.view = None if fitted else (viewport.column, viewport.row, viewport.scale)
        self._workspace.save_soon()
        self._repaint_soon()

    def fit(self) -> None:
        if self.viewport:
            self.look_at(self.viewport.fitted(), fitted=True)

    def zoom(self, factor: float, anchor: QPointF | None = None) -> None:
        if self.viewport:
            self.look_at(self.viewport.zoomed(factor, anchor))

    def zoom_to_pixels(self) -> None:
        if self.viewport:
            self.zoom(1 / self.viewport.scale / self.devicePixelRatioF())

    def _repaint_soon(self) -> None:
        self.settled = False
        self.update()

    def _restore_view(self) -> None:
        self.tool.reset()
        self._dragging, sheet = None, self._workspace.sheet
        self.viewport = self.live = None
        if sheet:
            view = self._workspace.entry.view
            viewport = Viewport(sheet.imagery.grid, self.size(), *(view or ()))
            self.look_at(viewport if view else viewport.fitted(), fitted=not view)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().dark())
            viewport = self.viewport
            if viewport is None:
                self.settled = True
                return
            requests: list[_Request] = []
            for layer in self._stack.layers if self.live is None or self.live.standing_in else ():
                settings = self._workspace.layer(layer.key)
                if settings.visible and (layer.key == IMAGERY or not self._peeking):
                    painter.save()
                    if self._swipe is not None and layer.key != IMAGERY:
                        painter.setClipRect(0, 0, round(self._swipe * self.width()), self.height())
                    painter.setOpacity(settings.opacity)
                    requests += self._draw_layer(painter, viewport, layer)
                    painter.restore()
            self._stack.tiles.want(requests)
            self.settled = not requests
            if self.live and self.live.standing_in and self.settled:
                self.live = None
            if self.live:
                self._draw_live(painter, viewport, self.live)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self._workspace.area is not None:
                draw_cased(painter, shape_path(self._workspace.area, viewport), dashed=True)
            self.tool.draw(painter, viewport, self.pointer, self.settled)
            if self._swipe is not None:
                draw_swipe(painter, self._swipe * self.width(), self.height())
            draw_scale_and_north(painter, viewport)

    def _draw_live(self, painter: QPainter, viewport: Viewport, live: Live) -> None:
        whole = viewport.to_screen.mapRect(QRectF(0, 0, viewport.grid.width, viewport.grid.height))
        # Photos in one sequence may differ in shape.
        target = QRectF(QPointF(), QSizeF(live.picture.size()).scaled(whole.size(), Qt.AspectRatioMode.KeepAspectRatio))
        target.moveCenter(whole.center())
        settings = self._workspace.layer("prediction")
        painter.save()
        painter.fillRect(self.rect(), self.palette().dark())
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        if self._workspace.layer(IMAGERY).visible:
            painter.drawImage(target, live.picture)
        if live.overlay and settings.visible and not self._peeking:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
            painter.setClipRect(0, 0, round((1 if self._swipe is None else self._swipe) * self.width()), self.height())
            painter.setOpacity(settings.opacity)
            painter.drawImage(target, live.overlay)
        painter.restore()

    def _draw_layer(self, painter: QPainter, viewport: Viewport, layer: Layer) -> list[_Request]:
        """Returns the tiles that it still needs, from the middle outwards."""
        grid, tiles = viewport.grid, self._stack.tiles
        top_level = max(0, ceil(log2(max(grid.width, grid.height) / TILE_PX)))
        zoom = viewport.scale * self.devicePixelRatioF()
        level = min(max(floor(0.35 - log2(zoom)), layer.finest_level), top_level)
        step = 2**level
        whole, span = grid.box.scaled(1 / step, 1 / step), TILE_PX * step
        seen = viewport.box & grid.box
        if seen.empty:
            return []
        seen = seen.scaled(1 / span, 1 / span)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, layer.smooth and zoom * step < 6)
        painter.setTransform(viewport.to_screen)
        requests = []
        for row, column in product(*(range(*ends) for ends in seen.ranges)):
            key = Key(layer.key, level, column, row)
            tile, box, rise = tiles.get(key), key.box & whole, 0
            if tile is None or tile.stale:
                requests.append((key, box, layer.render))
            # Until it arrives, the same ground from a coarser tile stands in.
            while tile is None and level + rise < top_level:
                rise += 1
                tile = tiles.get(Key(layer.key, level + rise, column >> rise, row >> rise))
            if tile and tile.image:
                left, top = box.left * step, box.top * step
                target = QRectF(left, top, min(span, grid.width - left), min(span, grid.height - top))
                coarse = step * 2**rise
                source = QRectF(
                    left / coarse % TILE_PX, top / coarse % TILE_PX, target.width() / coarse, target.height() / coarse
                )
                painter.drawImage(target, tile.image, source)
        middle = (viewport.column / span - 0.5, viewport.row / span - 0.5)
        return sorted(requests, key=lambda each: (each[0].column - middle[0]) ** 2 + (each[0].row - middle[1]) ** 2)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.viewport:
            resized = replace(self.viewport, size=self.size())
            self.viewport = resized.fitted() if self._fitted else resized

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(1.5 ** (event.angleDelta().y() / 120), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.pointer, button = event.position(), event.button()
        if self.viewport is None or self._dragging:
            return
        self._tapping = False
        if button == Qt.MouseButton.RightButton:
            if not self.tool.finish():
                self.pointed.emit(self.viewport.to_image(self.pointer))
        elif self._swipe is not None and abs(self.pointer.x() - self._swipe * self.width()) < _GRIP_PX:
            self._dragging = "swipe"
        elif button == Qt.MouseButton.MiddleButton or self._space or self.tool.pans:
            self._dragging = "map"
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
        elif self.live and not self.live.standing_in:
            self.interrupted.emit()
        else:
            self._dragging = "tool"
            self.tool.press(self.viewport.to_image(self.pointer), self.viewport)
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        before, self.pointer = self.pointer, event.position()
        if self.viewport is None:
            return
        if self._dragging == "map" and before is not None:
            self.look_at(self.viewport.panned(self.pointer - before))
        elif self._dragging == "swipe":
            self._swipe = min(max(self.pointer.x() / self.width(), 0), 1)
        elif self._dragging == "tool":
            self.tool.drag(self.viewport.to_image(self.pointer))
        self.hovered.emit(None if self.live else self.viewport.to_image(self.pointer))
        if self._dragging or not self.tool.pans:
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & (Qt.MouseButton.LeftButton | Qt.MouseButton.MiddleButton):
            return
        dragging, self._dragging = self._dragging, None
        if dragging == "tool":
            self.tool.release()
        self.setCursor(self.tool.cursor)
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.tool.pans:
            self.zoom(2, event.position())
        elif not self.tool.finish():
            self.mousePressEvent(event)
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self.pointer = None
        self.hovered.emit(None)
        self.update()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._space = False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        arrows = {Qt.Key.Key_Left: (1, 0), Qt.Key.Key_Right: (-1, 0), Qt.Key.Key_Up: (0, 1), Qt.Key.Key_Down: (0, -1)}
        if key == Qt.Key.Key_Space:
            self._space, self._tapping = True, not event.isAutoRepeat()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.tool.finish()
        elif key == Qt.Key.Key_Escape:
            self.tool.escape()
        elif key in (Qt.Key.Key_Backspace, Qt.Key.Key_Delete):
            self.tool.take_back()
        elif key in arrows and self.viewport:
            self.look_at(self.viewport.panned(QPointF(*arrows[key]) * (self.height() / 4)))
        else:
            super().keyPressEvent(event)
        self.update()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._space = False
            if self._tapping:
                self.tapped.emit()
        super().keyReleaseEvent(event)
