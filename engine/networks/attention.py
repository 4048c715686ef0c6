"""Attention blocks. Each keeps the shape of its input."""

import torch
from torch import Tensor, nn

from .layers import conv_norm, conv_norm_relu


class CoordinateAttention(nn.Module):
    """Gates each row and each column by its mean (GLA-UNet's equations 1 to 6, FEM-DeepLab's 1 to 4)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = max(16, width // 4)
        self.mix = conv_norm_relu(width, hidden)
        self.row_gate = nn.Conv2d(hidden, width, 1)
        self.column_gate = nn.Conv2d(hidden, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        height = features.shape[2]
        rows = features.mean(3, keepdim=True)
        columns = features.mean(2, keepdim=True).transpose(2, 3)
        mixed = self.mix(torch.cat([rows, columns], 2))
        row_weights: Tensor = self.row_gate(mixed[:, :, :height]).sigmoid()
        column_weights: Tensor = self.column_gate(mixed[:, :, height:]).sigmoid().transpose(2, 3)
        return features * row_weights * column_weights


class SqueezeExcitation(nn.Module):
    """Gates each channel by the means of all (FEM-DeepLab's equations 5 to 7)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = _channel_gate(width, width)

    def forward(self, features: Tensor) -> Tensor:
        return features * self.gate(features.mean((2, 3), keepdim=True))


class FeatureEnhancement(nn.Module):
    """FEM: three branches with different fields of view, side by side, plus a shortcut (equations 8 to 11)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        inner, third = min(width // 3, 48), width // 3
        self.near = nn.Sequential(conv_norm_relu(width, inner), conv_norm(inner, width - 2 * third, 3))
        self.wide, self.tall = (
            nn.Sequential(
                conv_norm_relu(width, inner),
                conv_norm_relu(inner, inner, first),
                conv_norm_relu(inner, inner, second),
                conv_norm(inner, third, 3, dilation=5),
            )
            for first, second in (((1, 3), (3, 1)), ((3, 1), (1, 3)))
        )
        self.shortcut = conv_norm(width, width)

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([self.near(features), self.wide(features), self.tall(features)], 1) + self.shortcut(features)


class PyramidAttention(nn.Module):
    """MSPA: four groups of channels, each convolved on top of the one before, compete through a softmax."""

    _GROUPS = 4

    def __init__(self, width: int) -> None:
        super().__init__()
        self.group_width = width // self._GROUPS
        self.convs = nn.ModuleList(conv_norm_relu(self.group_width, self.group_width, 3) for _ in range(self._GROUPS))
        self.gate = _channel_gate(5 * self.group_width, self.group_width)

    def forward(self, features: Tensor) -> Tensor:
        groups: list[Tensor] = []
        for index, conv in enumerate(self.convs):
            part = features[:, index * self.group_width : (index + 1) * self.group_width]
            groups.append(conv(part + groups[-1] if groups else part))
        weights = torch.cat([self.gate(_pyramid(group)) for group in groups], 2).softmax(2)
        return torch.cat([group * weights[:, :, index : index + 1] for index, group in enumerate(groups)], 1)


def _pyramid(features: Tensor) -> Tensor:
    """The means of the whole map and of its four quarters, as one vector."""
    row, column = features.shape[2] // 2, features.shape[3] // 2
    quarters = [
        features[:, :, rows, columns]
        for rows in (slice(row), slice(row, None))
        for columns in (slice(column), slice(column, None))
    ]
    return torch.cat([part.mean((2, 3), keepdim=True) for part in (features, *quarters)], 1)


def _channel_gate(inputs: int, outputs: int) -> nn.Sequential:
    hidden = max(8, inputs // 16)
    return nn.Sequential(nn.Conv2d(inputs, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, outputs, 1), nn.Sigmoid())


ATTENTION = {"fem": FeatureEnhancement, "ca": CoordinateAttention, "se": SqueezeExcitation, "mspa": PyramidAttention}
