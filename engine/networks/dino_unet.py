"""The large network: frozen DINOv2 tokens say what things are, frozen ResNet stages say where their edges lie."""

import torch
from torch import Tensor, nn

from . import dinov2, resnet
from .layers import conv_norm_relu, enlarge
from .network import PIXEL_MEAN, PIXEL_STD, Network
from .pretrained import load_published


class _Encoder(nn.Module):
    mean: Tensor
    scale: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.detail = resnet.ResNet18(stages=2)
        self.published = dinov2.Dinov2()
        mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 1, 3, 1, 1) * 255
        self.register_buffer("mean", (mean - PIXEL_MEAN) / PIXEL_STD, persistent=False)
        self.register_buffer("scale", PIXEL_STD / deviation, persistent=False)

    def forward(self, image: Tensor) -> list[Tensor]:
        image = (image - self.mean) * self.scale
        # Shrunk by 14/16, each token covers exactly 16 pixels and lines up with the other levels.
        return [*self.detail(image), self.published(enlarge(image, 14 / 16))]


class DinoUnet(Network):
    frozen_encoder = True
    backbone_download = dinov2.REPOSITORY
    encoder: _Encoder

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.encoder = _Encoder()
        self.tokens = nn.Sequential(
            nn.Dropout2d(0.2),
            conv_norm_relu(dinov2.WIDTH * len(dinov2.TAPS), 256),
            nn.Dropout2d(0.1),
            conv_norm_relu(256, 128, 3),
        )
        self.skip8 = conv_norm_relu(resnet.WIDTHS[1], 32)
        self.fuse8 = nn.Sequential(conv_norm_relu(160, 96, 3), conv_norm_relu(96, 64, 3))
        self.skip4 = conv_norm_relu(resnet.WIDTHS[0], 32)
        self.fuse4 = nn.Sequential(conv_norm_relu(96, 64, 3), conv_norm_relu(64, 64, 3))
        self.head = nn.Conv2d(64, classes, 1)

    def load_pretrained(self, repository: str | None = None) -> None:
        load_published(self.encoder.detail, repository or resnet.REPOSITORY)
        load_published(self.encoder.published, dinov2.REPOSITORY)

    def decode(self, levels: list[Tensor]) -> Tensor:
        fine, middle, tokens = levels
        middle = self.fuse8(torch.cat([enlarge(self.tokens(tokens)), self.skip8(middle)], 1))
        features: Tensor = self.fuse4(torch.cat([enlarge(middle), self.skip4(fine)], 1))
        return features
