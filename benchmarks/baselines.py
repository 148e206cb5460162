"""Each problem but `qr` as a PyTorch user would write it: `hone replay --against baselines.NAME`.

On a GPU, attention goes through cuDNN and the diffusion operators through torch.compile. On a CPU they are plain, which
is how the tests hold the problems' checkers to these definitions.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def compiled_on_gpu(function: Callable[..., Any]) -> Callable[..., Any]:
    compiled = functools.cache(lambda: torch.compile(function, dynamic=False))
    return lambda *tensors: (compiled() if tensors[0].is_cuda else function)(*tensors)


def attention(q: Tensor, k: Tensor, v: Tensor, causal: int = 0) -> Tensor:
    if q.is_cuda:
        from torch.nn.attention import SDPBackend, sdpa_kernel

        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=bool(causal))
    scores = q @ k.transpose(-1, -2) / q.shape[-1] ** 0.5
    if causal:
        scores = scores.masked_fill(torch.ones_like(scores, dtype=torch.bool).triu(1), -torch.inf)
    return scores.softmax(-1) @ v


attention_fp8 = attention  # in BF16


def attention_sparse(q: Tensor, k: Tensor, v: Tensor, percent: int) -> Tensor:
    """Dense, whatever the percentage."""
    return attention(q, k, v)


def ikbo_attention(q: Tensor, k: Tensor, v: Tensor, user: Tensor) -> Tensor:
    return attention(q, k[user.long()], v[user.long()])


def ikbo_compress(w_c: Tensor, w_u: Tensor, e_c: Tensor, e_u: Tensor, user: Tensor) -> Tensor:
    return w_c @ e_c + (w_u @ e_u)[user.long()]


def rms_norm(x: Tensor) -> Tensor:
    return x.float() * (x.float().square().mean(-1, keepdim=True) + 1e-6).rsqrt()


@compiled_on_gpu
def dit_adaln(x: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return (rms_norm(x) * (1 + scale.float()) + shift.float()).to(x.dtype)


@compiled_on_gpu
def dit_gated_residual(x: Tensor, y: Tensor, gate: Tensor) -> Tensor:
    return (x.float() + gate.float() * y.float()).to(x.dtype)


@compiled_on_gpu
def dit_swiglu(x: Tensor) -> Tensor:
    a, b = x.float().chunk(2, -1)
    return (torch.nn.functional.silu(a) * b).to(x.dtype)


@functools.cache
def turns(frames: tuple[int, ...], device: Any) -> tuple[Tensor, Tensor]:
    """A model keeps this table, so it is not timed."""
    places = torch.meshgrid(*(torch.arange(size, dtype=torch.float64) for size in frames), indexing="ij")
    rates = (1e4 ** (-torch.arange(pairs, dtype=torch.float64) / pairs) for pairs in (22, 21, 21))
    angles = torch.cat([place[..., None, None] * rate for place, rate in zip(places, rates, strict=True)], -1)
    return angles.cos().float().to(device), angles.sin().float().to(device)


@compiled_on_gpu
def rotated(x: Tensor, weight: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    a, b = (rms_norm(x) * weight.float()).unflatten(-1, (64, 2)).unbind(-1)
    return torch.stack([a * cos - b * sin, a * sin + b * cos], -1).flatten(-2).to(x.dtype)


def dit_qk_rope(q: Tensor, k: Tensor, q_weight: Tensor, k_weight: Tensor) -> tuple[Tensor, Tensor]:
    table = turns(tuple(q.shape[:3]), q.device)
    return rotated(q, q_weight, *table), rotated(k, k_weight, *table)


@compiled_on_gpu
def dit_step_cache(residual: Tensor, previous: Tensor, hidden: Tensor, cached: Tensor, threshold: Tensor) -> Any:
    change = ((residual.float() - previous.float()).abs().sum() / previous.float().abs().sum()).reshape(1)
    reused = change < threshold
    return torch.where(reused, hidden + cached, hidden), change, reused.int()


def prefixsum(x: Tensor, out: Tensor | None = None) -> Tensor:
    return torch.cumsum(x, 0, out=out)


def qr_explicit(a: Tensor) -> tuple[Tensor, Tensor]:
    q, r = torch.linalg.qr(a)
    return q.mT, r.mT


def qr_r(a: Tensor) -> Tensor:
    return torch.linalg.qr(a, mode="r").R.mT


def lstsq(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    x, misfit, *_ = torch.linalg.lstsq(a, b, driver="gels")
    return x, misfit if misfit.numel() else torch.zeros_like(b[:, 0])


def cholesky(a: Tensor) -> tuple[Tensor, Tensor]:
    """LAPACK lets an infinite pivot pass, and leaves what it likes in a matrix that fails."""
    factor, info = torch.linalg.cholesky_ex(a)
    if not a.is_cuda:
        info = torch.linalg.cholesky_ex(a.masked_fill(a.isinf(), torch.nan)).info
    return factor.nan_to_num_(), info


def eigh(a: Tensor) -> tuple[Tensor, Tensor]:
    values, vectors = torch.linalg.eigh(a)
    return vectors, values
