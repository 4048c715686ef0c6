"""FEM-DeepLab: DeepLabv3+ on MobileNetV2, with attention on the shallow scales and after the atrous pyramid."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from . import mobilenet
from .attention import ATTENTION
from .layers import conv_norm_relu, enlarge
from .network import Network
from .pretrained import load_published

_PYRAMID_WIDTH, _DEEP_WIDTH, _SHALLOW_WIDTH, _DECODER_WIDTH = 256, 88, 24, 64
_DILATIONS = (6, 12, 18)


class AtrousPyramid(nn.Module):
    """ASPP: a 1×1 convolution, three dilated ones and the image's mean, side by side."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        dilated = (conv_norm_relu(inputs, width, 3, dilation=dilation) for dilation in _DILATIONS)
        self.branches = nn.ModuleList([conv_norm_relu(inputs, width), *dilated])
        # No batch normalisation: a batch has too few images to take statistics of their means.
        self.whole = nn.Sequential(nn.Conv2d(inputs, width, 1), nn.ReLU())

    def forward(self, features: Tensor) -> Tensor:
        branches = [branch(features) for branch in self.branches]
        whole = self.whole(features.mean((2, 3), keepdim=True)) + torch.zeros_like(branches[0])
        return torch.cat([*branches, whole], 1)


class FemDeepLab(Network):
    """Without ``msfa`` only the stride-4 features reach the decoder; without ``aspp_a`` ASPP has no attention."""

    def __init__(self, classes: int, *, msfa: bool = True, aspp_a: bool = True, attention: str = "fem") -> None:
        super().__init__()
        block = ATTENTION[attention]
        self.encoder = mobilenet.MobileNetV2()
        self.pyramid = AtrousPyramid(mobilenet.WIDTHS[-1], _PYRAMID_WIDTH)
        fused = (len(_DILATIONS) + 2) * _PYRAMID_WIDTH
        self.attend = block(fused) if aspp_a else nn.Identity()
        self.project = nn.Sequential(conv_norm_relu(fused, _PYRAMID_WIDTH), conv_norm_relu(_PYRAMID_WIDTH, _DEEP_WIDTH))
        self.scales = (0, 1, 2) if msfa else (1,)
        self.shallow = nn.ModuleList(
            nn.Sequential(
                conv_norm_relu(mobilenet.WIDTHS[scale], _SHALLOW_WIDTH),
                block(_SHALLOW_WIDTH) if msfa else nn.Identity(),
            )
            for scale in self.scales
        )
        self.refine = nn.Sequential(
            conv_norm_relu(_DEEP_WIDTH + _SHALLOW_WIDTH * len(self.scales), _DECODER_WIDTH, 3),
            conv_norm_relu(_DECODER_WIDTH, _DECODER_WIDTH, 3),
        )
        self.head = nn.Conv2d(_DECODER_WIDTH, classes, 1)

    def load_pretrained(self, repository: str | None = None) -> None:
        load_published(self.encoder, repository or mobilenet.REPOSITORY)

    def decode(self, levels: list[Tensor]) -> Tensor:
        parts = [enlarge(self.project(self.attend(self.pyramid(levels[-1]))), 4)]
        for scale, branch in zip(self.scales, self.shallow, strict=True):
            # The scales meet at stride 4. The finest is pooled first, which leaves its attention a quarter of the work.
            part = branch(functional.avg_pool2d(levels[0], 2) if scale == 0 else levels[scale])
            parts.append(enlarge(part) if scale == 2 else part)
        return self.refine(torch.cat(parts, 1))
