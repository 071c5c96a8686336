"""The convolutional part of VGG-16 and VGG-19, numbered as torchvision and timm store its weights."""

from collections.abc import Sequence

from torch import Tensor, nn

from prism.learned.layers import convolution

WIDTHS = (64, 128, 256, 512, 512)
DEPTHS = {16: (2, 2, 3, 3, 3), 19: (2, 2, 4, 4, 4)}
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def as_imagenet(picture: Tensor) -> Tensor:
    """A grey picture from −1 to 1, as the colour one that torchvision's networks were trained on."""
    mean, deviation = (
        picture.new_tensor(each)[:, None, None] for each in (IMAGENET_MEAN, IMAGENET_DEVIATION)
    )
    return ((picture + 1) / 2 - mean) / deviation


class Vgg(nn.Module):
    def __init__(self, depth: int):
        super().__init__()
        self.features, inputs = nn.Sequential(), 3
        for width, count in zip(WIDTHS, DEPTHS[depth], strict=True):
            for _ in range(count):
                self.features.extend([convolution(inputs, width), nn.ReLU()])
                inputs = width
            self.features.append(nn.MaxPool2d(2))

    def forward(self, picture: Tensor, layers: Sequence[int]) -> list[Tensor]:
        """The outputs of these layers, for grey pictures from −1 to 1."""
        features, outputs = as_imagenet(picture), []
        for index, layer in enumerate(list(self.features)[: max(layers) + 1]):
            features = layer(features)
            if index in layers:
                outputs.append(features)
        return outputs
