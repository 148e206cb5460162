"""The errors of a QR, column by column, in FP64 and in units of FP32's epsilon."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

EPS = 2.0**-23
BLOCK = 256


class Errors(NamedTuple):
    """Each is batch x n."""

    factor: torch.Tensor  # the 2-norm of a column of QR - A, over that of A's column
    orthogonality: torch.Tensor  # the 2-norm of a column of Q'Q - I
    factor_movement: torch.Tensor  # of R's column, over the norm of A's. kernels/qr/notes.md defines it
    orthogonality_movement: torch.Tensor  # of the identity's column


def multiply_by_q(h: torch.Tensor, tau: torch.Tensor, upper: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Q times an upper triangular matrix, and the movement of each column."""
    product, squares = upper.clone(), torch.zeros_like(tau)
    for k in reversed(range(0, h.shape[-1], BLOCK)):
        v, factors, rest = h[:, k:, k : k + BLOCK].tril(-1), tau[:, k : k + BLOCK, None], product[:, k:, k:]
        v.diagonal(dim1=1, dim2=2).fill_(1)
        weights = torch.linalg.solve_triangular(
            factors * (v.mT @ v), factors * (v.mT @ rest), upper=True, unitriangular=True
        )
        rest -= v @ weights
        squares[:, k:] += (weights.square() * v.square().sum(1)[..., None]).sum(1)
    return product, squares.sqrt()


def errors(a: torch.Tensor, h: torch.Tensor, tau: torch.Tensor) -> Errors:
    a, h, tau = a.double(), h.double(), tau.double()
    eye = torch.eye(a.shape[-1], dtype=a.dtype, device=a.device).repeat(len(a), 1, 1)
    (qr, r_movement), (q, q_movement) = multiply_by_q(h, tau, h.triu()), multiply_by_q(h, tau, eye)
    norms = a.norm(dim=1).clamp_min(1e-300)
    return Errors(
        (qr - a).norm(dim=1) / norms / EPS, (q.mT @ q - eye).norm(dim=1) / EPS, r_movement / norms, q_movement
    )


def explicit_errors(a: torch.Tensor, q: torch.Tensor, r: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The first two fields of Errors, for an explicit Q."""
    a, q, r = a.double(), q.double(), r.double()
    eye = torch.eye(q.shape[-1], dtype=a.dtype, device=a.device)
    return (q @ r - a).norm(dim=1) / a.norm(dim=1).clamp_min(1e-300) / EPS, (q.mT @ q - eye).norm(dim=1) / EPS


def share_of_allowance(ours: Sequence[torch.Tensor], theirs: Sequence[torch.Tensor]) -> torch.Tensor:
    """For each matrix, our worst column's error over 4 times their worst, or over 8 where that is more."""
    factor, orthogonality = (ours[i].amax(1) / (4 * theirs[i].amax(1)).nan_to_num(0).clamp_min(8) for i in (0, 1))
    return torch.maximum(factor, orthogonality)


def gate_uses(found: Errors) -> tuple[float, float]:
    """The worst errors as shares of the strict tier's two bounds, which kernels/qr/notes.md states."""
    n = found.factor.shape[-1]

    def share(error: torch.Tensor, movement: torch.Tensor, slack: float) -> float:
        m = movement.clamp_max(2 * n**0.5)
        return float((error / (m * (0.75 * m).clamp_min(3) + slack).clamp_min(8)).max())

    factor = share(found.factor, found.factor_movement, 2.5 * n**0.25)
    return factor, share(found.orthogonality, found.orthogonality_movement, 5)


def gate_use(found: Errors) -> float:
    return max(gate_uses(found))


def board_gate_uses(a: torch.Tensor, h: torch.Tensor, tau: torch.Tensor) -> torch.Tensor:
    """For each matrix, the larger error as a share of its bound in the board tier. NaN counts as infinite."""
    a, h, n = a.double(), h.double(), a.shape[-1]
    eye = torch.eye(n, dtype=a.dtype, device=a.device).repeat(len(a), 1, 1)
    q, _ = multiply_by_q(h, tau.double(), eye)
    factor, orthogonality, size = (torch.linalg.matrix_norm(x, 1) for x in (h.triu() - q.mT @ a, q.mT @ q - eye, a))
    shares = torch.maximum(factor / (20 * size).clamp_min(1e-300), orthogonality / 100) / (n * EPS)
    return shares.nan_to_num(torch.inf)
