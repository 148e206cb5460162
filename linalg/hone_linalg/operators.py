"""PyTorch's operators through hone's kernels, with results laid out as PyTorch's are.

Each returns None for a call that it leaves to PyTorch. That includes every faulty one, so the errors are PyTorch's.
"""

import math

import torch

from . import kernels

Results = tuple[torch.Tensor, ...] | None

LEAST_PRODUCT_BATCH = 4


def is_ours(a: torch.Tensor) -> bool:
    return bool(a.dtype == torch.float32 and a.dim() >= 2 and a.numel() > 0)


def qr(a: torch.Tensor, mode: str = "reduced") -> Results:
    if not is_ours(a) or mode not in ("reduced", "complete", "r"):
        return None
    m, n = a.shape[-2:]
    device, batch = a.get_device(), a.numel() // (m * n)
    if mode == "r":
        return (a.new_empty(0), kernels.run("qr_r", a).mT) if kernels.serves("qr_r", device, batch, m, n) else None
    if mode == "complete" and m > n:
        return complete_qr(a, batch)
    if not kernels.serves("qr_explicit", device, batch, m, n):
        return None
    qt, rt = kernels.run("qr_explicit", a)
    return qt.mT, rt.mT


def complete_qr(a: torch.Tensor, batch: int) -> Results:
    """Columns of zeros on the right add no reflector, and make Q square. They cost as much as real ones."""
    m, n = a.shape[-2:]
    if m > 2 * n * batch or not kernels.serves("qr_explicit", a.get_device(), batch, m, m):
        return None
    qt, rt = kernels.run("qr_explicit", torch.nn.functional.pad(a, (0, m - n)))
    return qt.mT, rt[..., :n, :].clone(memory_format=torch.contiguous_format).mT


def geqrf(a: torch.Tensor) -> Results:
    if not is_ours(a) or (n := a.shape[-1]) != a.shape[-2]:
        return None
    if not kernels.serves("qr", a.get_device(), a.numel() // (n * n), n):
        return None
    h, tau = kernels.run("qr", a)
    return h.mT.clone(memory_format=torch.contiguous_format).mT, tau


def householder_product(h: torch.Tensor, tau: torch.Tensor) -> Results:
    """Q = I - V W, where all weights W solve one triangular system. In FP64 that is safe for any reflectors."""
    if not is_ours(h) or (tau.dtype, tau.device, tau.dim()) != (h.dtype, h.device, h.dim() - 1):
        return None
    (m, n), k = h.shape[-2:], tau.shape[-1]
    if not m >= n >= k > 0 or tau.shape[:-1] != h.shape[:-2] or tau.numel() < LEAST_PRODUCT_BATCH * k:
        return None
    vt, factors = h[..., :k].mT.double().triu_(1), tau.double().unsqueeze(-1)
    vt.diagonal(dim1=-2, dim2=-1).fill_(1)
    weights = torch.linalg.solve_triangular(
        (vt @ vt.mT).mul_(factors), factors * vt[..., :n], upper=True, unitriangular=True
    )
    qt = (weights.mT @ vt).neg_()
    qt.diagonal(dim1=-2, dim2=-1).add_(1)
    return (qt.float().mT,)


def lstsq(a: torch.Tensor, b: torch.Tensor, rcond: float | None = None, *, driver: str | None = None) -> Results:
    """On a GPU, PyTorch too assumes full rank, ignores `rcond`, and waits for the result."""
    if not is_ours(a) or (b.dtype, b.device) != (a.dtype, a.device) or b.numel() == 0 or driver not in (None, "gels"):
        return None
    is_vector = b.shape == a.shape[:-1]
    if (system := broadcast(a, b.unsqueeze(-1) if is_vector else b)) is None:
        return None
    *batch, m, n = system[0].shape
    sides = system[1].shape[-1]
    if not kernels.serves("lstsq", a.get_device(), math.prod(batch), m, n, sides):
        return None
    x, misfit = kernels.run("lstsq", *system)
    if not math.isfinite(x.sum().item()):
        return None  # PyTorch may want to raise an error about the rank
    solution = a.new_empty(*batch, sides, max(m, n)).mT[..., :n, :].copy_(x)
    nothing = a.new_empty(0, dtype=torch.int64), a.new_empty(0)  # the rank and the singular values
    return solution.squeeze(-1) if is_vector else solution, misfit if m > n else a.new_empty(0), *nothing


def broadcast(a: torch.Tensor, b: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor] | None:
    if a.shape[:-1] == b.shape[:-1]:
        return a, b
    if a.dim() != b.dim() or a.shape[-2] != b.shape[-2]:
        return None
    pairs = list(zip(a.shape[:-2], b.shape[:-2], strict=True))
    if any(x != y and 1 not in (x, y) for x, y in pairs):
        return None
    batch = [max(pair) for pair in pairs]
    return a.expand(*batch, -1, -1), b.expand(*batch, -1, -1)
