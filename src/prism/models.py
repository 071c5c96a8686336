"""From the name of a learned model, or a file of weights, to its network."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prism.common import extras
from prism.common.errors import PrismError
from prism.learned.catalogue import shipped

if TYPE_CHECKING:
    from prism.files.weights import Weights


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except PrismError as error:
        raise PrismError(f"{path}: {error}") from error


def network_of(weights: "Weights", path: Path) -> Any:
    from prism.learned.networks import trained

    with naming(path):
        return trained(weights.design, weights.arrays)


def load(model: str, scale: int, path: Path | None = None) -> Any:
    """The network with the shipped weights, or with those in a file, which must be for the same job."""
    extras.require("learned", model)
    from prism.files.weights import read_weights

    path = path or shipped(model, scale)
    weights = read_weights(path)
    if (weights.design.model, weights.design.scale) != (model, scale):
        wanted = model + f" ×{scale}" * (scale > 1)
        raise PrismError(f"{path}: holds a {weights.design}, not {wanted}")
    return network_of(weights, path)
