"""Makes what a caller gives into what a kernel was judged on."""

import numbers
from collections.abc import Callable
from typing import Any

import torch

from .contract import ALIGNMENT, Tensor

Named = list[tuple[Tensor, Any]]


def common_device(named: Named) -> torch.device:
    for tensor, x in named:
        if not isinstance(x, torch.Tensor):
            raise TypeError(f"{tensor.name} must be a tensor, not a {type(x).__name__}")
        if x.device != named[0][1].device:
            raise ValueError(f"{tensor.name} is on {x.device}, and {named[0][0].name} on {named[0][1].device}")
    return named[0][1].device


def checked_scalar(tensor: Tensor, value: Any) -> Any:
    if isinstance(value, torch.Tensor) and value.numel() == 1:
        value = value.item()
    if tensor.dtype.is_floating_point:
        if not isinstance(value, numbers.Real):
            raise TypeError(f"{tensor.name} must be a number, not {value!r}")
        return float(value)
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"{tensor.name} must be an integer, not {value!r}")
    half = 1 << (8 * tensor.element_bytes - 1)
    if int(value) not in (range(2) if tensor.dtype == torch.bool else range(-half, half)):
        raise ValueError(f"{tensor.name} is {value}, which does not fit {tensor.dtype}")
    return bool(value) if tensor.dtype == torch.bool else int(value)


def overlap(x: torch.Tensor, y: torch.Tensor) -> bool:
    """Of two contiguous tensors."""
    return bool(
        x.data_ptr() < y.data_ptr() + y.numel() * y.element_size()
        and y.data_ptr() < x.data_ptr() + x.numel() * x.element_size()
    )


def separate(named: Named, address_of: Callable[[torch.Tensor], int] = lambda x: x.data_ptr()) -> list[Any]:
    """Each tensor contiguous and aligned, and sharing no memory with one that is written: itself, or a copy."""
    usable = [
        x
        if tensor.kind == "scalar" or (x.is_contiguous() and address_of(x) % ALIGNMENT == 0 and not x.is_neg())
        else x.clone(memory_format=torch.contiguous_format)
        for tensor, x in named
    ]
    for i, (written, target) in enumerate(named):
        for j, (other, x) in enumerate(named if written.is_written() else []):
            if i == j or other.kind == "scalar":
                continue
            if other.is_written() and target.is_contiguous() and x.is_contiguous() and overlap(target, x):
                raise ValueError(f"{written.name} and {other.name} are both written, so they cannot share memory")
            if overlap(usable[i], usable[j]):
                usable[j] = usable[j].clone()
    return usable


def write_back(named: Named, usable: list[Any]) -> None:
    for (tensor, x), copy in zip(named, usable, strict=True):
        if tensor.is_written() and copy is not x:
            x.copy_(copy)
