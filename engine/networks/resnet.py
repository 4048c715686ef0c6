"""ResNet-18, with the tensor names of timm's published weights."""

from torch import Tensor, nn

from .layers import conv_norm

REPOSITORY = "timm/resnet18.a1_in1k"
WIDTHS = (64, 128, 256, 512)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Identity() if stride == 1 else conv_norm(inputs, outputs, stride=stride)

    def forward(self, features: Tensor) -> Tensor:
        residual: Tensor = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu_()))
        return residual.add_(self.downsample(features)).relu_()


class ResNet18(nn.Module):
    """Returns the output of its first ``stages`` stages, at strides 4, 8, 16 and 32."""

    def __init__(self, stages: int = 4) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.maxpool = nn.MaxPool2d(3, 2, 1)
        self.stages = [f"layer{number + 1}" for number in range(stages)]
        for name, inputs, outputs in zip(self.stages, (64, *WIDTHS), WIDTHS, strict=False):
            self.add_module(name, nn.Sequential(_Block(inputs, outputs), _Block(outputs, outputs)))

    def forward(self, image: Tensor) -> list[Tensor]:
        features = self.maxpool(self.bn1(self.conv1(image)).relu_())
        levels = []
        for name in self.stages:
            features = self.get_submodule(name)(features)
            levels.append(features)
        return levels
