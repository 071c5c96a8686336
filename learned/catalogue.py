"""Which models there are, and how each is trained. It needs no PyTorch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from prism.common.errors import PrismError

TIR_FILL, RLKA, RPT_SR = "tir-fill", "rlka", "rpt-sr"
FUSIONS = ("fusionnet", "qfusionnet", "qfusionnet+")
SCALES: dict[str, tuple[int, ...]] = {
    TIR_FILL: (1,),
    RLKA: (2, 4),
    **dict.fromkeys(FUSIONS, (2,)),
    RPT_SR: (2, 4),
}
ENLARGERS = tuple(model for model in SCALES if model != TIR_FILL)
SIZES = ("small", "paper", "light")


@dataclass(frozen=True)
class Recipe:
    steps: int
    batch: int
    crop: int  # the side of an enlarger's input
    rate: float
    betas: tuple[float, float] = (0.9, 0.99)
    boosts: Mapping[str, float] = field(default_factory=dict)  # factors on the rate, by a parameter's name
    halvings: tuple[float, ...] = ()  # shares of the run after which a published rate halves
    published: bool = False  # the paper's optimiser, schedule and losses, instead of our quicker ones


_RPT = Recipe(100_000, 8, 128, 5e-4, boosts={"prior": 50}, halvings=(0.5, 0.8, 0.9, 0.925), published=True)
_RECIPES = {
    (TIR_FILL, "small"): Recipe(10_000, 8, 0, 2e-3),
    (TIR_FILL, "paper"): Recipe(100_000, 8, 0, 1e-4, (0.5, 0.9), {"connection": 10}, published=True),
    (RLKA, "small"): Recipe(15_000, 8, 32, 4e-3),
    (RLKA, "paper"): Recipe(100_000, 16, 64, 5e-4, halvings=(0.5, 0.75, 0.9), published=True),
    **{(name, "small"): Recipe(2_000, 8, 32, 3e-3) for name in FUSIONS},
    **{(name, "paper"): Recipe(20_000, 8, 64, 1e-4, (0.9, 0.999), published=True) for name in FUSIONS},
    (RPT_SR, "small"): Recipe(5_000, 8, 32, 4e-3),
    (RPT_SR, "light"): _RPT,
    (RPT_SR, "paper"): _RPT,
}


@dataclass(frozen=True)
class Design:
    """Names one architecture exactly."""

    model: str
    scale: int
    size: str = "small"

    def __post_init__(self) -> None:
        if (self.model, self.size) not in _RECIPES:
            raise PrismError(f"there is no {self.model} of size {self.size}")
        if self.scale not in SCALES[self.model]:
            scales = " or ".join(f"×{scale}" for scale in SCALES[self.model])
            raise PrismError(f"{self.model} works at {scales}, not at ×{self.scale}")

    def __str__(self) -> str:
        return f"{self.size} {self.model}" + f" ×{self.scale}" * (self.scale > 1)

    @property
    def recipe(self) -> Recipe:
        return _RECIPES[self.model, self.size]


def shipped(model: str, scale: int) -> Path:
    """The small weights that come with the package."""
    name = Design(model, scale).model.replace("+", "-plus") + f"-x{scale}" * (scale > 1)
    return Path(__file__).with_name("weights") / f"{name}.safetensors"
