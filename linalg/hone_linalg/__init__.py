"""Faster QR and least squares for PyTorch.

Each function takes the arguments of its namesake in PyTorch. enable() routes PyTorch's own functions here.
"""

from typing import Any

import torch

from .kernels import about
from .routing import disable, enable, routed

__all__ = ["about", "disable", "enable", "geqrf", "householder_product", "lstsq", "qr"]


def qr(A: torch.Tensor, mode: str = "reduced", *, out: Any = None) -> Any:
    """As torch.linalg.qr."""
    if torch.compiler.is_compiling() and out is None and not (A.requires_grad and torch.is_grad_enabled()):
        return torch.return_types.linalg_qr(_opaque_qr(A.detach(), mode))
    return routed(torch.linalg.qr, A, mode, out=out)


def geqrf(*arguments: Any, **options: Any) -> Any:
    """As torch.geqrf."""
    return routed(torch.geqrf, *arguments, **options)


def householder_product(*arguments: Any, **options: Any) -> Any:
    """As torch.linalg.householder_product."""
    return routed(torch.linalg.householder_product, *arguments, **options)


def lstsq(*arguments: Any, **options: Any) -> Any:
    """As torch.linalg.lstsq."""
    return routed(torch.linalg.lstsq, *arguments, **options)


def _routed_qr(a: torch.Tensor, mode: str) -> tuple[torch.Tensor, torch.Tensor]:
    q, r = routed(torch.linalg.qr, a, mode)
    return q, r


# A compiled graph would keep PyTorch's operator, and lose the routing around it.
_opaque_qr = torch.library.custom_op("hone_linalg::qr", _routed_qr, mutates_args=())
_opaque_qr.register_fake(lambda a, mode: tuple(torch.linalg.qr(a, mode)))
