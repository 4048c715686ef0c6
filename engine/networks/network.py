"""What every network has in common."""

from typing import ClassVar

from torch import Tensor, nn

from ..downloads import Backbone

# One offset and one scale for all three bands, so that int8 runtimes take the pixels without rounding them.
PIXEL_MEAN = 114.0
PIXEL_STD = 58.0


class Network(nn.Module):
    """Maps uint8 pixels ``[N, H, W, 3]`` to logits ``[N, classes, H/4, W/4]``; H and W are multiples of 32."""

    frozen_encoder: ClassVar[bool] = False
    backbone_download: ClassVar[Backbone | None] = None
    """The repository of ``encoder.published``, whose weights a model file leaves out."""
    encoder: nn.Module
    head: nn.Conv2d

    def load_pretrained(self, repository: str | None = None) -> None:
        """Download the backbone's published weights, once, and load them. ``repository`` has other ones."""
        raise NotImplementedError

    def encode(self, pixels: Tensor) -> list[Tensor]:
        """The backbone's feature maps, finest first."""
        image = pixels.permute(0, 3, 1, 2).to(self.head.weight.dtype)
        levels: list[Tensor] = self.encoder((image - PIXEL_MEAN) * (1 / PIXEL_STD))
        return levels

    def decode(self, levels: list[Tensor]) -> Tensor:
        """The features at stride 4 that ``head``, a 1×1 convolution, turns into logits."""
        raise NotImplementedError

    def forward(self, pixels: Tensor) -> Tensor:
        logits: Tensor = self.head(self.decode(self.encode(pixels)))
        return logits
