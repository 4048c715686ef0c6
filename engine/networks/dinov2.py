"""DINOv2-base, with the tensor names of its published weights."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..downloads import Backbone

REPOSITORY: Backbone = "facebook/dinov2-base"
WIDTH = 768
TAPS = (2, 5, 8, 11)
_HEADS = 12
_PATCH = 14
_TRAINED_GRID = 37


def _named(**children: nn.Module) -> nn.ModuleDict:
    return nn.ModuleDict(children)


class _Scale(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lambda1 = nn.Parameter(torch.ones(WIDTH))

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens * self.lambda1


class _Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(WIDTH, eps=1e-6)
        self.attention = _named(
            attention=_named(**{name: nn.Linear(WIDTH, WIDTH) for name in ("query", "key", "value")}),
            output=_named(dense=nn.Linear(WIDTH, WIDTH)),
        )
        self.layer_scale1 = _Scale()
        self.norm2 = nn.LayerNorm(WIDTH, eps=1e-6)
        self.mlp = _named(fc1=nn.Linear(WIDTH, 4 * WIDTH), fc2=nn.Linear(4 * WIDTH, WIDTH))
        self.layer_scale2 = _Scale()

    def forward(self, tokens: Tensor) -> Tensor:
        normed = self.norm1(tokens)
        query, key, value = (
            linear(normed).reshape(tokens.shape[0], -1, _HEADS, WIDTH // _HEADS).transpose(1, 2)
            for linear in self.attention["attention"].children()
        )
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        tokens = tokens + self.layer_scale1(self.attention.get_submodule("output.dense")(attended))
        hidden = functional.gelu(self.mlp["fc1"](self.norm2(tokens)))
        result: Tensor = tokens + self.layer_scale2(self.mlp["fc2"](hidden))
        return result


class _Embeddings(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cls_token = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.position_embeddings = nn.Parameter(torch.zeros(1, _TRAINED_GRID**2 + 1, WIDTH))
        self.patch_embeddings = _named(projection=nn.Conv2d(3, WIDTH, _PATCH, _PATCH))

    def forward(self, image: Tensor) -> Tensor:
        patches = self.patch_embeddings["projection"](image)
        grid = self.position_embeddings[:, 1:].reshape(1, _TRAINED_GRID, _TRAINED_GRID, WIDTH).permute(0, 3, 1, 2)
        patches = patches + functional.interpolate(grid, size=patches.shape[2:], mode="bicubic")
        first = (self.cls_token + self.position_embeddings[:, :1]).expand(image.shape[0], -1, -1)
        return torch.cat([first, patches.flatten(2).transpose(1, 2)], 1)


class Dinov2(nn.Module):
    """Returns the tokens of four layers side by side, as one feature map with a cell per 14 pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.embeddings = _Embeddings()
        self.encoder = _named(layer=nn.ModuleList(_Block() for _ in range(TAPS[-1] + 1)))
        self.layernorm = nn.LayerNorm(WIDTH, eps=1e-6)

    def forward(self, image: Tensor) -> Tensor:
        tokens = self.embeddings(image)
        taps = []
        for index, block in enumerate(self.encoder["layer"].children()):
            tokens = block(tokens)
            if index in TAPS:
                taps.append(self.layernorm(tokens[:, 1:]))
        count, _, height, width = image.shape
        return torch.cat(taps, 2).reshape(count, height // _PATCH, width // _PATCH, -1).permute(0, 3, 1, 2)
