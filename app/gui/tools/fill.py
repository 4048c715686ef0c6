"""Gives a whole region of the map another class."""

import shapely
from PySide6.QtCore import Qt

from ....engine.maps.corrections import Paint
from ....engine.maps.shapes import Point, region_at
from ..canvas.viewport import Viewport
from .tool import Tool


class Fill(Tool):
    title, icon, shortcut = "Fill", "format-color-fill", "F"
    hint = "Click a region of the map to give all of it the chosen class."
    cursor = Qt.CursorShape.CrossCursor
    pans, paints = False, True

    def press(self, point: Point, viewport: Viewport) -> None:
        workspace, sheet = self.workspace, self.workspace.sheet
        assert sheet is not None
        definition = sheet.classes.definition(workspace.class_position)

        def found(region: shapely.Geometry) -> None:
            # The class and the image are those of the click, whatever has been chosen since.
            workspace.record("fill", [definition, Paint(sheet.image_id, definition.class_id, region)])
            workspace.show_layer("corrections")

        workspace.jobs.start(None, lambda _: region_at(sheet, point), found, workspace.tell)
