"""The judged kernels, which `hone export --package` has written to the folder hone_linalg_kernels."""

import functools
from typing import Any

import torch

from .hone_linalg_kernels import about
from .hone_linalg_kernels._problems import OPERATORS

__all__ = ["about", "run", "serves"]

# From this batch on, even a problem's general kernel is faster than PyTorch, which takes the matrices one by one.
LEAST_GENERAL_BATCH = 16


@functools.lru_cache(maxsize=4096)
def serves(problem: str, device: int, *shape: int) -> bool:
    """The answer never rests on a timing, so every process that has the same card gets the same bits."""
    kernels = OPERATORS[problem].kernels
    values = dict(zip(kernels.contract.dims, shape, strict=True))
    if not kernels.has_code_for(device) or kernels.objection(values):
        return False
    return bool(values["batch"] >= LEAST_GENERAL_BATCH or kernels.has_champion(device, values))


def run(problem: str, *inputs: torch.Tensor) -> Any:
    return OPERATORS[problem].run(*inputs)
