"""What is kept of an example's tensor: its type, its sizes, and how to draw values like its own."""

import math
from dataclasses import dataclass

import torch

MOST_SAMPLED = 1 << 16
LEAST_TELLING = 16  # values, from which a distribution shows
MOST_LEVELS = 3  # of a mask or a label
WIDEST_UNIFORM = 4.0  # in standard deviations, of which a uniform distribution spans 3.46


def short(value: float) -> str:
    return repr(float(f"{value:.2g}"))


@dataclass(frozen=True)
class Example:
    dtype: torch.dtype
    size: tuple[int, ...]
    device: torch.device
    kind: str  # "flags", "integers", "levels", "zeros", "uniform" or "normal"
    numbers: tuple[float, ...]  # the share of true flags, the levels, the least and the most, or mean and deviation

    @staticmethod
    def of(x: torch.Tensor, size: tuple[int, ...] | None = None) -> "Example":
        return Example(x.dtype, tuple(x.shape) if size is None else size, x.device, *distribution(x.detach()))

    def is_centred(self) -> bool:
        if self.kind == "normal":
            return abs(self.numbers[0]) < self.numbers[1]
        return self.kind == "uniform" and self.numbers[0] < 0 < self.numbers[1]

    def draw(self, size: str, dims: dict[str, int]) -> str:
        """Python that makes such a tensor. Integers may be indices, so they stay under the `dims` that exceed them."""
        empty = f"torch.empty({size}, device=device)"
        if self.kind == "flags":
            return f"torch.rand({size}, device=device).lt({short(self.numbers[0])})"
        if self.kind == "levels":
            levels = ", ".join(repr(level) if math.isfinite(level) else f'float("{level}")' for level in self.numbers)
            return f"torch.tensor([{levels}], device=device)[torch.randint({len(self.numbers)}, {size})]"
        if self.kind == "zeros":  # they may be a sum of squares, and an epsilon matters only while they are 0
            return f"{empty}.uniform_(-0.1, 0.25).relu()"
        if self.kind != "integers":
            return f"{empty}.{self.kind}_({', '.join(map(short, self.numbers))})"
        least, most = map(int, self.numbers)
        limits = [dim for dim, value in dims.items() if value > most]
        if limits and 0 <= least <= most / 8 and most > 0.8 * dims[nearest := min(limits, key=dims.__getitem__)]:
            alike = [dim for dim in limits if dims[dim] == dims[nearest]]
            return f"torch.randint(min([{', '.join(alike)}]), {size}, device=device)".replace(
                f"min([{nearest}])", nearest
            )
        if not limits or not self.size:
            return f"torch.randint({least}, {most + 1}, {size}, device=device)"
        return f"torch.randint({least}, {most + 1}, {size}, device=device).fmod(min({most + 1}, {', '.join(limits)}))"


def distribution(x: torch.Tensor) -> tuple[str, tuple[float, ...]]:
    """Values that are all alike get some spread, or a kernel could ignore a weight that starts as ones."""
    if x.numel() == 0 or x.is_complex():
        return "normal", (0, 1)
    flat = x.reshape(-1)
    sample = flat[:: x.numel() // MOST_SAMPLED | 1].cpu().double()
    if x.dtype == torch.bool:
        return "flags", (min(max(float(sample.mean()), 0.2), 0.8),)
    if not x.is_floating_point():
        low, high = int(flat.min()), int(flat.max())
        return "integers", (low, high) if low < high else (min(low, 0), max(high, 0) + 2 * (x.dim() == 0))
    levels, finite = sample[~sample.isnan()].unique(), sample[sample.isfinite()]
    if 1 < len(levels) <= MOST_LEVELS and len(sample) >= LEAST_TELLING:
        return "levels", tuple(levels.tolist())
    least, most = (float(finite.min()), float(finite.max())) if len(finite) else (0, 0)
    if least == most == 0:
        return "zeros", ()
    if least == most or len(finite) < LEAST_TELLING:
        return "uniform", (least - abs(least) / 4, most + (abs(most) or 1) / 4)
    if least < 0 < most and most - least > WIDEST_UNIFORM * (deviation := float(finite.std())):
        return "normal", (round(float(finite.mean()) / deviation, 1) * deviation + 0.0, deviation)
    return "uniform", (least, most)
