"""MobileNetV2 at output stride 16, with the tensor names of timm's published weights."""

from torch import Tensor, nn
from torch.nn.functional import relu6

REPOSITORY = "timm/mobilenetv2_100.ra_in1k"
WIDTHS = (16, 24, 32, 320)

# Width, blocks and stride of each stage after the first. The published fifth halves the size again; ours does not.
_STAGES = ((24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 1), (320, 1, 1))


class _Separable(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv_dw = nn.Conv2d(inputs, inputs, 3, 1, 1, groups=inputs, bias=False)
        self.bn1 = nn.BatchNorm2d(inputs)
        self.conv_pw = nn.Conv2d(inputs, outputs, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)

    def forward(self, features: Tensor) -> Tensor:
        return self.bn2(self.conv_pw(relu6(self.bn1(self.conv_dw(features)))))


class _InvertedResidual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        wide = 6 * inputs
        self.conv_pw = nn.Conv2d(inputs, wide, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(wide)
        self.conv_dw = nn.Conv2d(wide, wide, 3, stride, 1, groups=wide, bias=False)
        self.bn2 = nn.BatchNorm2d(wide)
        self.conv_pwl = nn.Conv2d(wide, outputs, 1, bias=False)
        self.bn3 = nn.BatchNorm2d(outputs)
        self.residual = inputs == outputs

    def forward(self, features: Tensor) -> Tensor:
        wide = relu6(self.bn2(self.conv_dw(relu6(self.bn1(self.conv_pw(features))))))
        narrow = self.bn3(self.conv_pwl(wide))
        return narrow + features if self.residual else narrow


class MobileNetV2(nn.Module):
    """Returns the features at strides 2, 4 and 8, and the last ones."""

    def __init__(self) -> None:
        super().__init__()
        self.conv_stem = nn.Conv2d(3, 32, 3, 2, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(32)
        self.blocks = nn.ModuleList([nn.Sequential(_Separable(32, 16))])
        inputs = 16
        for outputs, count, stride in _STAGES:
            rest = (_InvertedResidual(outputs, outputs, 1) for _ in range(count - 1))
            self.blocks.append(nn.Sequential(_InvertedResidual(inputs, outputs, stride), *rest))
            inputs = outputs

    def forward(self, image: Tensor) -> list[Tensor]:
        features = relu6(self.bn1(self.conv_stem(image)))
        levels = []
        for stage in self.blocks:
            features = stage(features)
            levels.append(features)
        return [*levels[:3], features]
