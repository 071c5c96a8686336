"""Small parts that several networks use."""

from torch import nn


def convolution(
    inputs: int, outputs: int, kernel: int = 3, *, dilation: int = 1, stride: int = 1, groups: int = 1
) -> nn.Conv2d:
    """One that keeps the size, or divides it by the stride."""
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2 * dilation, dilation, groups)


def zeroed(layer: nn.Conv2d) -> nn.Conv2d:
    """For the last layer of a correction, so that training starts from what it corrects."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer
