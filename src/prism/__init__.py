"""Repair clusters of dead pixels in dual-band infrared frames."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prism.api import Corrector, Estimate, correct
    from prism.common.errors import PrismError
    from prism.common.settings import Settings

__all__ = ["Corrector", "Estimate", "PrismError", "Settings", "correct"]

_HOMES = {
    "Corrector": "api",
    "Estimate": "api",
    "correct": "api",
    "PrismError": "common.errors",
    "Settings": "common.settings",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `prism --help` does not wait for NumPy and numba.
    if name not in _HOMES:
        raise AttributeError(f"module 'prism' has no attribute {name!r}")
    return getattr(import_module(f"prism.{_HOMES[name]}"), name)
