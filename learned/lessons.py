"""What a network learns from: random samples of the training frames, their loss, and a held-out score."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from prism.learned import enlarging, filling, losses
from prism.learned.catalogue import Design
from prism.learned.enlarger import Enlarger
from prism.learned.levels import roughness
from prism.learned.thin_plate import thin_plate
from prism.learned.tiles import Box
from prism.learned.tir_fill import TirFill
from prism.learned.upsamplers import resize
from prism.learned.vgg import Vgg

Random = np.random.Generator
DrawCluster = Callable[[Random, int], np.ndarray]  # a cluster in its bounding box, no larger than this side

ZOOMED, MAX_ZOOM = 0.4, 1.8  # this share of the samples is shrunk first, to stand for sharper cameras
VALIDATION_SIDE = 256
VALIDATION_HOLES = 2  # in each frame
EDGE_WEIGHT = 3.0  # edges are rare, and with less weight few predictions would pass the threshold


class Lesson(nn.Module):
    """Any parameters that it has are trained beside the network's."""

    baseline: str  # what ``validate`` gives the mean gain in PSNR over

    def __init__(self, design: Design, training: Sequence[np.ndarray], held_out: Sequence[np.ndarray]):
        super().__init__()
        self.design, self.recipe, self.frames, self.held_out = design, design.recipe, training, held_out
        self.least_side = min(min(frame.shape) for frame in (*training, *held_out))


class EnlargingLesson(Lesson):
    baseline = "bicubic"

    def __init__(self, design: Design, training: Sequence[np.ndarray], held_out: Sequence[np.ndarray]):
        super().__init__(design, training, held_out)
        self.units = [roughness(enlarging.shrunk(frame, design.scale)[0]) for frame in training]
        self.crop = min(self.recipe.crop, self.least_side // design.scale)

    def loss(self, network: Enlarger, random: Random, device: torch.device) -> Tensor:
        samples = [self._sample(random) for _ in range(self.recipe.batch)]
        planes, truth = (torch.from_numpy(np.stack(each)).to(device) for each in zip(*samples, strict=True))
        # A large epsilon makes the loss a squared error, as PSNR is, for all but the rarest edges.
        return losses.charbonnier(network(planes), truth, 1e-6 if self.recipe.published else 1.0)

    def validate(self, network: Enlarger) -> float:
        scale, gains = self.design.scale, []
        for frame in self.held_out:
            small, truth = enlarging.shrunk(_middle(frame), scale)
            results = enlarging.by_network(network, small), enlarging.by_filter("bicubic", scale, small)
            gains.append(_gain(*results, truth))
        return float(np.mean(gains))

    def _sample(self, random: Random) -> tuple[np.ndarray, np.ndarray]:
        index = int(random.integers(len(self.frames)))
        frame, varied = self.frames[index], not self.recipe.published
        truth, box = _crop(frame, self.crop * self.design.scale, random, varied)
        small = resize(truth, (self.crop, self.crop))
        if frame.dtype.kind != "f":
            small = np.rint(small)
        unit = self.units[index] * (random.choice((-1, 1)) if varied else 1)
        places = enlarging.places(frame.shape, box, (box[0].stop - box[0].start) / self.crop)
        pair = np.stack([small / unit, *places], dtype=np.float32), (truth / unit)[None].astype(np.float32)
        turns, mirror = (int(random.integers(4)), random.choice((-1, 1))) if varied else (0, 1)
        planes, truth = (np.rot90(each[:, :, ::mirror], turns, (1, 2)) for each in pair)
        return planes, truth


class FillingLesson(Lesson):
    baseline = "thin plate"

    def __init__(
        self,
        design: Design,
        training: Sequence[np.ndarray],
        held_out: Sequence[np.ndarray],
        draw_cluster: DrawCluster,
        vgg: Vgg | None,
    ):
        super().__init__(design, training, held_out)
        self.draw_cluster, self.vgg = draw_cluster, vgg
        if self.recipe.published:
            self.connection_critic, self.picture_critic = losses.PatchCritic(), losses.PatchCritic()

    def loss(self, network: TirFill, random: Random, device: torch.device) -> Tensor:
        planes, truth, edges = (torch.from_numpy(each).to(device) for each in self._batch(random))
        fills, hole = network(planes), planes[:, 2:3]
        if not self.recipe.published:
            weight = hole * (1 + (EDGE_WEIGHT - 1) * edges) / hole.mean()
            connection = functional.binary_cross_entropy_with_logits(fills.edge_logits, edges, weight)
            coarse, refined = (losses.log_error(each, truth, hole) for each in (fills.coarse, fills.refined))
            return connection + 0.3 * coarse + refined
        assert self.vgg is not None
        coarse, refined, truth = fills.coarse / 2, fills.refined / 2, truth / 2  # mostly from −1 to 1
        drawn = torch.lerp(edges, fills.edge_logits.sigmoid(), hole)
        adversarial = (*self.connection_critic(drawn, edges), *self.picture_critic(refined, truth))
        return losses.reconstruction(self.vgg, (coarse, refined), truth) + sum(adversarial)

    def validate(self, network: TirFill) -> float:
        random, gains = np.random.default_rng(0), []
        for frame in list(self.held_out) * VALIDATION_HOLES:
            hole = self._hole(random)
            window = _crop(frame, len(hole), random, varied=False)[0]
            left, top, width, height = cv2.boundingRect(hole.view(np.uint8))
            box = np.s_[top : top + height, left : left + width]
            result = filling.fill(network, window, hole, (top, left, height, width))[hole[box]]
            gains.append(_gain(result, thin_plate(window[None], hole)[0][hole], window[hole]))
        return float(np.mean(gains))

    def _hole(self, random: Random) -> np.ndarray:
        """A cluster in the middle of a square window."""
        cluster = self.draw_cluster(
            random, self.least_side // filling.STEP * filling.STEP - 2 * filling.MARGIN
        )
        spare = filling.window_side(max(cluster.shape)) - np.array(cluster.shape)
        return np.pad(cluster, [(each // 2, each - each // 2) for each in spare])

    def _batch(self, random: Random) -> list[np.ndarray]:
        """One hole serves a batch, so that its plate is factorised once. Frames stay upright."""
        hole = self._hole(random)
        frames = (self.frames[index] for index in random.integers(len(self.frames), size=self.recipe.batch))
        signs = random.choice((-1, 1), (self.recipe.batch, 2))
        windows = [
            sign * _crop(frame, len(hole), random, varied=True)[0][:, ::mirror]
            for frame, (sign, mirror) in zip(frames, signs, strict=True)
        ]
        samples = []
        for window, smooth in zip(windows, thin_plate(np.stack(windows), hole), strict=True):
            view = filling.view_of(smooth, hole)
            truth = np.clip((window - view.level) / (view.unit or np.inf), -filling.LIMIT, filling.LIMIT)
            samples.append((view.planes, truth[None], filling.edges_of(truth)[None]))
        return [np.stack(each, dtype=np.float32) for each in zip(*samples, strict=True)]


def _crop(frame: np.ndarray, side: int, random: Random, varied: bool) -> tuple[np.ndarray, Box]:
    """The busier of two random squares, as floats less one of their own, and where it lies."""
    zoom = random.uniform(1, MAX_ZOOM) if varied and random.random() < ZOOMED else 1
    extent = min(round(side * zoom), *frame.shape)
    corners = random.integers(np.array(frame.shape) - extent + 1, size=(2, 2)).tolist()
    boxes = [(slice(top, top + extent), slice(left, left + extent)) for top, left in corners]
    box = max(boxes, key=lambda box: np.abs(np.diff(frame[box][::4, ::4].astype(float))).sum())
    pixels = frame[box].astype(float) - float(frame[box][0, 0])
    return (pixels if extent == side else resize(pixels, (side, side)).astype(float)), box


def _middle(frame: np.ndarray) -> np.ndarray:
    top, left = (max(length - VALIDATION_SIDE, 0) // 2 for length in frame.shape)
    return frame[top : top + VALIDATION_SIDE, left : left + VALIDATION_SIDE]


def _gain(result: np.ndarray, baseline: np.ndarray, truth: np.ndarray) -> float:
    """The difference in PSNR, in dB; none where either is perfect, as on a flat frame."""
    error, other = (np.mean((each.astype(float) - truth) ** 2) for each in (result, baseline))
    return float(10 * np.log10(other / error)) if error and other else 0.0
