"""A network's weights: safetensors, with a JSON description under the metadata key ``prism``."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from prism.common.errors import PrismError
from prism.files.output import staged
from prism.files.stack import reading
from prism.learned.catalogue import Design

FORMAT, FORMAT_VERSION = "prism-weights", 1


class Weights(NamedTuple):
    design: Design
    arrays: dict[str, np.ndarray]
    training: dict[str, Any]  # how they were made, with the validation curve


def read_arrays(path: Path, prefix: str = "") -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """The arrays of any safetensors file whose names start so, and its metadata."""
    if not path.is_file():
        raise PrismError(f"{path}: no such file")
    with reading(path, "cannot be read as safetensors"), safe_open(path, "np") as file:
        names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118, as it is no dict
        return {name: file.get_tensor(name) for name in names}, file.metadata() or {}


def read_weights(path: Path) -> Weights:
    arrays, metadata = read_arrays(path)
    with reading(path, "was not written by `prism train`"):
        described = json.loads(metadata["prism"])
        if (described["format"], described["version"]) != (FORMAT, FORMAT_VERSION):
            raise PrismError(f"{path}: is not version {FORMAT_VERSION} of {FORMAT}; upgrade prism-fpga")
        try:
            weights = Weights(Design(**described["design"]), arrays, dict(described["training"]))
        except PrismError as error:
            raise PrismError(f"{path}: {error}") from error
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise PrismError(f"{path}: holds NaN or infinity")
    return weights


def write_weights(path: Path, weights: Weights) -> None:
    described = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "design": asdict(weights.design),
        "training": weights.training,
    }
    with staged(path) as temporary:
        temporary.write_bytes(save(weights.arrays, {"prism": json.dumps(described)}))
