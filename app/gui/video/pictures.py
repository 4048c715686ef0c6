"""Frames and masks as images for the screen."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QImage

from ....engine.maps.corrections import Classes
from ....engine.maps.legend import NO_DATA
from ..canvas.renderers import coloured, shown_palette
from ..canvas.tiles import to_image
from ..workspace import Workspace


def frame_image(rgb: NDArray[np.uint8]) -> QImage:
    view = QImage(rgb.data, rgb.shape[1], rgb.shape[0], rgb.strides[0], QImage.Format.Format_RGB888)
    return view.convertToFormat(QImage.Format.Format_RGB32)


def model_classes(workspace: Workspace) -> Classes:
    return workspace.project.journal.corrections.classes_over(workspace.model.card.legend)


@dataclass(frozen=True)
class Look:
    """How the model's classes are shown. ``palette`` is RGBA by the model's own positions."""

    palette: NDArray[np.uint8]
    outlines: bool

    @classmethod
    def of(cls, workspace: Workspace) -> "Look":
        classes, manifest = model_classes(workspace), workspace.project.manifest
        return cls(shown_palette(classes, manifest.hidden_classes)[classes.from_model], manifest.outlines)

    def overlay(self, classes: NDArray[np.uint8]) -> QImage:
        if self.outlines:
            inner = cv2.morphologyEx(classes, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
            classes = np.where(inner, NO_DATA, classes)
        return to_image(coloured(classes, self.palette))
