"""GLA-UNet: a ResNet-18 encoder, global–local attention in the decoder, and fusion of the shallow features."""

import torch
from torch import Tensor, nn

from . import resnet
from .attention import CoordinateAttention
from .layers import conv_norm, conv_norm_relu, enlarge
from .network import Network
from .pretrained import load_published

_WIDTH = 64


class GlobalLocalAttention(nn.Module):
    """GLAM: the paper's equations 1 to 10."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.coordinates = CoordinateAttention(width)
        self.local3 = conv_norm(width, width, 3)
        self.local1 = conv_norm(width, width, 1)
        self.depthwise = nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False)
        self.pointwise = conv_norm(width, width)

    def forward(self, features: Tensor) -> Tensor:
        both = self.coordinates(features) + self.local3(features) + self.local1(features)
        fused: Tensor = self.pointwise(self.depthwise(both))
        return fused


class ShallowFusion(nn.Module):
    """SLFM: the encoder's four scales, summed with weights that compete channel by channel."""

    def __init__(self, widths: tuple[int, ...], width: int) -> None:
        super().__init__()
        self.align = nn.ModuleList(conv_norm_relu(inputs, width) for inputs in widths)
        self.gates = nn.ModuleList(nn.Conv2d(width, width, 1) for _ in widths)

    def forward(self, levels: list[Tensor]) -> Tensor:
        aligned = [align(level) for align, level in zip(self.align, levels, strict=True)]
        scores = [gate(level.mean((2, 3), keepdim=True)) for gate, level in zip(self.gates, aligned, strict=True)]
        weights = torch.cat(scores, 2).sigmoid().softmax(2)
        # Enlarging is linear, so each scale is weighted while it is still small.
        fused: Tensor = aligned[-1] * weights[:, :, -1:]
        for index in reversed(range(len(aligned) - 1)):
            fused = enlarge(fused) + aligned[index] * weights[:, :, index : index + 1]
        return fused


class GlaUnet(Network):
    """Without ``glam`` each attention module is a 3×3 convolution; without ``slfm`` the finest skip is a plain one."""

    def __init__(self, classes: int, *, glam: bool = True, slfm: bool = True) -> None:
        super().__init__()
        self.encoder = resnet.ResNet18()
        self.skips = nn.ModuleList(conv_norm(inputs, _WIDTH) for inputs in resnet.WIDTHS[:0:-1])
        self.blocks = nn.ModuleList(
            GlobalLocalAttention(_WIDTH) if glam else conv_norm(_WIDTH, _WIDTH, 3) for _ in range(3)
        )
        self.slfm = slfm
        self.shallow = ShallowFusion(resnet.WIDTHS, _WIDTH) if slfm else conv_norm_relu(resnet.WIDTHS[0], _WIDTH)
        self.refine = conv_norm_relu(_WIDTH, _WIDTH, 3)
        self.head = nn.Conv2d(_WIDTH, classes, 1)

    def load_pretrained(self, repository: str | None = None) -> None:
        load_published(self.encoder, repository or resnet.REPOSITORY)

    def decode(self, levels: list[Tensor]) -> Tensor:
        deep = None
        for skip, block, level in zip(self.skips, self.blocks, levels[:0:-1], strict=True):
            joined = skip(level) if deep is None else skip(level) + deep
            deep = enlarge(block(joined.relu()).relu())
        features: Tensor = self.refine(self.shallow(levels if self.slfm else levels[0]) + deep)
        return features
