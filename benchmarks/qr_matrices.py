"""Batches of FP32 matrices that are hard for a QR in different ways, made with PyTorch on the GPU."""

import math
from collections.abc import Iterator

import torch


def matrices(batch: int, n: int) -> Iterator[tuple[str, torch.Tensor]]:
    """Each kind's name and a batch of it. The same arguments give the same matrices."""
    torch.manual_seed(n)
    with torch.device("cuda"):
        kinds = list(conditioned(batch, n)) + list(scaled(batch, n)) + list(structured(batch, n))
    for name, a in kinds:
        yield name, a.float().expand(batch, n, n).contiguous()


def rectangles(batch: int, m: int, n: int) -> Iterator[tuple[str, torch.Tensor]]:
    """A corner of each kind. A tall corner is well conditioned, so each kind is also rotated into m rows."""
    for name, a in matrices(batch, max(m, n)):
        yield name, a[:, :m, :n].contiguous()
    if m > n:
        rotation = torch.linalg.qr(torch.randn(m, n, dtype=torch.float64, device="cuda")).Q.float()
        for name, a in matrices(batch, n):
            yield f"rotated {name}", rotation @ a


def conditioned(batch: int, n: int) -> Iterator[tuple[str, torch.Tensor]]:
    noise, index = torch.randn(batch, n, n), torch.arange(n)
    u, v = torch.linalg.qr(torch.randn(2, n, n, dtype=torch.float64)).Q.float()
    yield "normal", noise
    yield "uniform", torch.rand(batch, n, n)
    yield "orthogonal", u
    yield "condition 1e4", u * torch.logspace(0, -4, n) @ v
    yield "condition 1e12", u * torch.logspace(0, -12, n) @ v
    yield "soap", u * torch.logspace(0, -6, n) @ (torch.eye(n) + 0.01 * noise)
    yield "low rank", noise[..., : n // 8 + 1] @ noise[..., : n // 8 + 1].mT
    yield "nearly collinear", torch.randn(batch, n, 1) + 1e-4 * noise
    yield "collinear to any degree", torch.randn(batch, n, 1) + 10 ** (-4 * torch.rand(batch, 1, 1)) * noise
    yield "shifted", 3.3 + 1e-3 * noise
    yield "hilbert", 1 / (index[:, None] + index + 1)
    yield "constant", torch.rand(batch, 1, 1) + 0.1


def scaled(batch: int, n: int) -> Iterator[tuple[str, torch.Tensor]]:
    noise, index = torch.randn(batch, n, n), torch.arange(n)
    yield "graded columns", noise * torch.logspace(0, -8, n)
    yield "graded rows", noise * torch.logspace(0, -4, n)[:, None]
    yield "small second half", noise * torch.where(index < n // 2, 1, 1e-6)
    yield "scattered columns", noise * 10 ** (24 * torch.rand(batch, 1, n) - 12)
    yield "zero columns", noise * (torch.rand(batch, 1, n) < 0.5)
    yield "heavy tails", noise / torch.randn(batch, n, n).abs().clamp_min(1e-6)


def structured(batch: int, n: int) -> Iterator[tuple[str, torch.Tensor]]:
    noise, index, eye = torch.randn(batch, n, n), torch.arange(n), torch.eye(n)
    below = index[:, None] - index
    yield "triangular", noise.triu() + eye
    yield "hessenberg", noise * (below <= 1)
    yield "banded", noise * (below.abs() <= 4)
    yield "permutation", eye[torch.randperm(n)] * (torch.rand(batch, 1, n) + 0.5)
    yield "second difference", 2.0 * eye - (below.abs() == 1).float()
    for size in 1e-3, 1e-4, 4e-5, 1e-5:
        yield f"identity + {size:g}", eye + size * noise
    yield "identity + any noise", eye + 10 ** (-5 * torch.rand(batch, 1, 1)) * noise
    yield "diagonal + 4e-05", eye * (torch.rand(batch, 1, n) + 0.5) + 4e-5 * noise
    yield "blocks + 4e-05", noise * (0.5 * (index[:, None] // 4 == index // 4) + 4e-5)
    companion = (below == 1).float().repeat(batch, 1, 1)
    companion[:, 0] = torch.where(index < n - 1, 0.01 * noise[:, 0], 1)
    yield "companion", companion
    yield "one entry", torch.where(index < n - 1, noise / math.sqrt(n), eye[:, :1])
