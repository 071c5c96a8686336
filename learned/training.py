"""The training loop, one step at a time. A step's samples follow from the seed and its number alone."""

from io import BytesIO
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from prism.common.errors import PrismError
from prism.learned.catalogue import Recipe
from prism.learned.lessons import EnlargingLesson, FillingLesson

WARM_UP, DECAY = 0.02, 0.8  # shares of a run with our own schedule
WEIGHT_DECAY = 0.02
LEAST_MATRIX = 16  # outputs; smaller layers are left to Adam


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or else a GPU if there is one."""
    gpu = torch.accelerator.current_accelerator(check_available=True)
    if name is None:
        return gpu or torch.device("cpu")
    try:
        return torch.zeros(1, device=name).add(1).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise PrismError(f"PyTorch cannot use the device {name!r} here") from error


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device computes in it, several times faster. Emulating it is slower than float32."""
    if device.type == "cpu":
        return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def rate_factor(recipe: Recipe, done: float) -> float:
    """The share of the recipe's learning rate, when this share of the run is done."""
    if recipe.published:
        return 0.5 ** sum(done >= point for point in recipe.halvings)
    return min(done / WARM_UP, 1, (1 - done) / DECAY)


class Trainer:
    def __init__(
        self,
        network: nn.Module,
        lesson: EnlargingLesson | FillingLesson,
        steps: int,
        seed: int,
        device: torch.device,
    ):
        self.network: Any = network
        self.lesson, self.steps, self.seed, self.device = lesson, steps, seed, device
        self.done = 0
        self._modules = nn.ModuleDict({"network": network, "lesson": lesson}).to(device)
        self._bfloat16 = has_bfloat16(device)
        self._matrices: list[tuple[Tensor, Tensor]] = []  # a parameter, and the same memory as a matrix
        recipe = lesson.recipe
        groups: dict[float, list[Tensor]] = {}
        for name, parameter in self._modules.named_parameters():
            if not parameter.requires_grad:
                continue
            if not recipe.published and _is_hidden_layer(name, parameter):
                self._matrices.append((parameter, _as_matrix(parameter.detach())))
            else:
                boost = next((factor for part, factor in recipe.boosts.items() if part in name), 1)
                groups.setdefault(boost, []).append(parameter)
        boosted = [{"params": parameters, "boost": boost} for boost, parameters in groups.items()]
        self._optimisers: list[torch.optim.Optimizer] = [
            torch.optim.Adam(boosted, betas=recipe.betas, foreach=True)
        ]
        if matrices := [matrix for _, matrix in self._matrices]:
            muon = torch.optim.Muon(matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw")
            self._optimisers.append(muon)

    def step(self) -> float:
        """Learn from one batch, and return its loss."""
        recipe = self.lesson.recipe
        self._modules.train().zero_grad()
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._bfloat16):
            loss = self.lesson.loss(self.network, np.random.default_rng([self.seed, self.done]), self.device)
        if not loss.isfinite():
            raise PrismError(f"training diverged at step {self.done + 1:,}; try another --seed")
        loss.backward()
        if not recipe.published:
            nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
        for parameter, matrix in self._matrices:
            matrix.grad = None if parameter.grad is None else _as_matrix(parameter.grad)
        rate = recipe.rate * rate_factor(recipe, (self.done + 0.5) / self.steps)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate * group.get("boost", 1)
            optimiser.step()
        self.done += 1
        return loss.item()

    def validate(self) -> float:
        return self.lesson.validate(self.network.eval())

    def state(self) -> bytes:
        """All that ``restore`` needs to go on as if the run had never stopped."""
        optimisers = [optimiser.state_dict() for optimiser in self._optimisers]
        buffer = BytesIO()
        torch.save(
            {"done": self.done, "modules": self._modules.state_dict(), "optimisers": optimisers}, buffer
        )
        return buffer.getvalue()

    def restore(self, saved: bytes) -> None:
        state = torch.load(BytesIO(saved), "cpu", weights_only=True)
        self.done = state["done"]
        self._modules.load_state_dict(state["modules"])
        for optimiser, moments in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(moments)


def _is_hidden_layer(name: str, parameter: Tensor) -> bool:
    dense = parameter.ndim > 1 and parameter.shape[0] >= LEAST_MATRIX and parameter[0].numel() >= LEAST_MATRIX
    return dense and ".head." not in name


def _as_matrix(weights: Tensor) -> Tensor:
    """Muon takes matrices only. A filter's weights lie together in either memory format."""
    return weights.as_strided((len(weights), weights[0].numel()), (weights[0].numel(), 1))
