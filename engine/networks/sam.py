"""SAM 2.1 tiny, which outlines the object that some clicks or a box point at."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from ..downloads import SAM, downloaded_weights
from ..errors import OverflightError
from .precision import mixed_precision, torch_device

_SIDE = 1024
_MEAN, _DEVIATION = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


class Sam:
    """``look`` takes a second or two on a CPU; ``outline`` then answers at once. Positions run from 0 to 1."""

    def __init__(self) -> None:
        from transformers import Sam2Config, Sam2Model
        from transformers.utils import logging

        logging.disable_progress_bar()
        weights = downloaded_weights(SAM)
        if weights is None:
            raise OverflightError(f"Smart select needs {SAM}, which is not on this machine.")
        self._device = torch_device("auto")
        # The configuration's defaults are those of the tiny model.
        self._model = Sam2Model.from_pretrained(weights.parent, config=Sam2Config()).to(self._device).eval()
        self._embeddings: Any = None

    def look(self, picture: NDArray[np.uint8]) -> None:
        square = (cv2.resize(picture, (_SIDE, _SIDE), interpolation=cv2.INTER_LINEAR) - _MEAN) / _DEVIATION
        pixels, precision = torch.tensor(square[None], device=self._device), mixed_precision(self._device)
        with torch.inference_mode(), torch.autocast(self._device, precision, enabled=precision is not None):
            self._embeddings = [each.float() for each in self._model.get_image_embeddings(pixels.permute(0, 3, 1, 2))]

    def outline(self, clicks: Sequence[tuple[float, float, bool]], box: Sequence[float] | None) -> NDArray[np.float32]:
        """Logits over the picture, above zero inside the object. A click's flag says whether it adds."""
        prompts = {}
        if clicks:
            prompts["input_points"] = torch.tensor([[[click[:2] for click in clicks]]]) * _SIDE
            prompts["input_labels"] = torch.tensor([[[int(click[2]) for click in clicks]]])
        if box:
            prompts["input_boxes"] = torch.tensor([[box]]) * _SIDE
        with torch.inference_mode():
            result = self._model(
                image_embeddings=self._embeddings,
                # One click may mean a part or the whole, so the model weighs three answers.
                multimask_output=len(clicks) == 1 and not box,
                **{name: prompt.to(self._device) for name, prompt in prompts.items()},
            )
        return result.pred_masks[0, 0, result.iou_scores[0, 0].argmax()].cpu().numpy()
