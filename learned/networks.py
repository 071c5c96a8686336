"""The network of each design, and its weights as plain arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from prism.common.errors import PrismError
from prism.learned.catalogue import RLKA, RPT_SR, TIR_FILL, Design
from prism.learned.fusion import FusionNet
from prism.learned.rlka import RlkaNet
from prism.learned.rpt import RptSr
from prism.learned.tir_fill import Stage, TirFill

_EDGE_CONNECT = Stage(1, (64, 128, 256), (2,) * 8)  # the generator that TIR-Fill takes from EdgeConnect
_DIMENSIONS: dict[tuple[str, str], dict[str, Any]] = {
    (TIR_FILL, "small"): {
        "connection": Stage(4, (16, 32), (2, 2)),
        "completion": Stage(2, (16, 32, 64), (1, 2, 4, 2)),
        "refinement": Stage(4, (32,), (2, 4, 1)),
        "guides": 16,
    },
    (TIR_FILL, "paper"): {
        "connection": _EDGE_CONNECT,
        "completion": _EDGE_CONNECT,
        "refinement": Stage(1, (48, 96, 192), (1, 1, 2, 4, 8, 16, 1, 1)),
        "guides": 128,
    },
    (RLKA, "small"): {"width": 32, "units": 3, "kernel": 9, "turns": 2},
    (RLKA, "paper"): {"width": 64, "units": 4, "kernel": 23, "turns": 2},
    (RPT_SR, "small"): {"width": 32, "heads": 1, "expansion": 2, "blocks": 3, "windows": (8,)},
    (RPT_SR, "light"): {"width": 80, "heads": 4, "expansion": 4, "blocks": 4, "windows": (8, 8, 16, 16)},
    (RPT_SR, "paper"): {"width": 240, "heads": 6, "expansion": 4, "blocks": 4, "windows": (8, 16, 16, 32)},
}
_FUSIONS = {"fusionnet": (32, False), "qfusionnet": (32, True), "qfusionnet+": (64, True)}


def build(design: Design) -> Any:
    """An untrained network."""
    network: Any
    if design.model in _FUSIONS:
        network = FusionNet(build(Design(RLKA, design.scale, design.size)), *_FUSIONS[design.model])
    elif design.model == TIR_FILL:
        network = TirFill(**_DIMENSIONS[design.model, design.size])
    else:
        kind = RlkaNet if design.model == RLKA else RptSr
        network = kind(design.scale, **_DIMENSIONS[design.model, design.size])
    return network.to(memory_format=torch.channels_last)


def seeded(design: Design, seed: int) -> Any:
    """An untrained network, with PyTorch's generator seeded for it and for any critics that follow."""
    torch.manual_seed(seed)
    return build(design)


def trained(design: Design, arrays: Mapping[str, np.ndarray]) -> Any:
    """A network with these weights, ready to run."""
    return loaded(build(design), arrays, f"a {design}")


def loaded(network: Any, arrays: Mapping[str, np.ndarray], name: str) -> Any:
    if {key: array.shape for key, array in arrays.items()} != _shapes(network):
        raise PrismError(f"its arrays are not those of {name}")
    network.load_state_dict({key: torch.tensor(array) for key, array in arrays.items()})
    return network.eval().requires_grad_(False)


def start_from(network: nn.Module, arrays: Mapping[str, np.ndarray]) -> None:
    """Take the weights that fit. Another scale's last layers do not, and are trained afresh."""
    shapes = _shapes(network)
    fitting = {name: torch.tensor(array) for name, array in arrays.items() if shapes.get(name) == array.shape}
    if len(fitting) < len(arrays):
        fitting = {name: tensor for name, tensor in fitting.items() if not name.startswith("head.")}
    network.load_state_dict(fitting, strict=False)


def arrays_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy().copy(order="C") for name, tensor in network.state_dict().items()}


def _shapes(network: nn.Module) -> dict[str, tuple[int, ...]]:
    return {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
