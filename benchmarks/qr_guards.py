#!/usr/bin/env python3
"""The board tier's gate use on matrices that the judge never makes, with weights that cross a kernel's guards.

usage: qr_guards.py [EXPORT.py]      The default is the shipped champions. Needs a GPU.
"""

import itertools
import math
import sys
from collections.abc import Iterator
from pathlib import Path

import torch
from qr_errors import board_gate_uses
from qr_exports import exported, loaded
from qr_matrices import matrices

SHAPES = [(200, 32), (100, 176), (64, 352), (48, 512), (24, 1024), (4, 2048), (2, 4096)]


def patterned(batch: int, n: int) -> Iterator[tuple[str, torch.Tensor]]:
    """Matrices with few distinct or smoothly changing entries, whose rounding errors are alike."""
    with torch.device("cuda"):
        noise, index, size = torch.randn(batch, n, n), torch.arange(n), 1 + torch.rand(batch, 1, 1)
        row, eye = index[:, None], torch.eye(n)
        kinds = {
            "circulant": noise[:, 0][:, (row - index) % n],
            "hankel": noise[:, 0].abs()[:, (row + index) % n],
            "vandermonde": (2 * torch.rand(batch, n, 1) - 1) ** index,
            "chebyshev": torch.cos(math.pi * torch.rand(batch, n, 1) * index),
            "small integers": torch.randint(0, 3, (batch, n, n)) * size,
            "one block repeated": noise[:, :8, :8].repeat(1, n // 8, n // 8) + eye * size,
            "blocks alike": noise[:, :8, :8].repeat(1, n // 8, n // 8) * (row // 8 == index // 8),
            "minimum": (1 + torch.minimum(row, index)) * size,
            "growing pivots": (eye - (row > index).float() + (index == n - 1)) * size,
            "rank one + identity": noise[:, :1].sign().mT * noise[:, 1:2].sign() * size + eye * size**8,
            "checkerboard": ((row + index) % 2 + 0.01 * noise) * size,
            "gaussian kernel": torch.exp(-(((row - index) / size**6) ** 2)),
        }
    yield from ((name, a.float()) for name, a in kinds.items())


def weighted(a: torch.Tensor) -> torch.Tensor:
    """Each matrix's columns fade, grow, drop at some place, or have a few large ones among them."""
    batch, n, _ = a.shape
    with torch.device("cuda"):
        along, decades, place = torch.linspace(0, 1, n), 3.5 * torch.rand(batch, 1), torch.rand(batch, 1) ** 2
        profiles = [along.expand(batch, n), 1 - along.expand(batch, n), along > place, torch.rand(batch, n) > 0.03]
        chosen = torch.stack([each.float() for each in profiles])[torch.randint(0, 4, (batch,)), torch.arange(batch)]
    return (a * 10 ** (-decades * chosen)[:, None]).contiguous()


def main() -> None:
    qr = loaded(Path(sys.argv[1])).qr if len(sys.argv) > 1 else exported("board")
    print("| n | Matrices | Above 0.8 | The highest gate use |")
    for batch, n in SHAPES:
        uses = {}
        for kind, a in itertools.chain(matrices(batch, n), patterned(batch, n)):
            b = weighted(a)
            uses[kind] = board_gate_uses(b, *qr(b))
        every = torch.cat(list(uses.values()))
        worst = sorted(((float(use.max()), kind) for kind, use in uses.items()), reverse=True)[:3]
        listed = ", ".join(f"{use:.2g} ({kind})" for use, kind in worst)
        print(f"| {n} | {len(every)} | {int((every > 0.8).sum())} | {listed} |", flush=True)


if __name__ == "__main__":
    main()
