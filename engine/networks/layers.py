"""Small building blocks shared by the networks."""

from torch import Tensor, nn
from torch.nn import functional

Kernel = int | tuple[int, int]


def conv_norm(inputs: int, outputs: int, kernel: Kernel = 1, *, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    """A convolution that keeps the size (at stride 1), then batch normalisation."""
    rows, columns = (kernel, kernel) if isinstance(kernel, int) else kernel
    padding = (dilation * (rows // 2), dilation * (columns // 2))
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False), nn.BatchNorm2d(outputs)
    )


def conv_norm_relu(inputs: int, outputs: int, kernel: Kernel = 1, *, dilation: int = 1) -> nn.Sequential:
    return conv_norm(inputs, outputs, kernel, dilation=dilation).append(nn.ReLU(inplace=True))


def enlarge(features: Tensor, factor: float = 2) -> Tensor:
    enlarged: Tensor = functional.interpolate(features, scale_factor=float(factor), mode="bilinear")
    return enlarged
