"""Chooses tolerances from a reference's own rounding errors."""

import contextlib
import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .refusal import Objection

Solve = Callable[[list[Any]], dict[str, torch.Tensor]]  # gives the results by name, and may change its inputs

MATRIX_PRODUCTS = ("mm", "bmm", "addmm", "baddbmm")
LEAST_TOLERANCE = {torch.float64: 4e-14, torch.float32: 2e-5}  # a long sum in another order stays within it
MARGIN, COARSE_MARGIN = 10, 3  # errors of few bits vary less from one right kernel to another
LOOSEST, LOOSEST_NARROW = 0.03, 0.1  # of the root mean square: beyond that, a wrong result could pass


class AsTf32(TorchDispatchMode):  # type: ignore[misc]
    """Rounds the operands that PyTorch, as it is set now, would round on a GPU."""

    products = 0

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, args = function.overloadpacket.__name__, list(args)
        operands: tuple[int, ...] = ()
        self.products += name in MATRIX_PRODUCTS
        if name == "convolution" and torch.backends.cudnn.conv.fp32_precision == "tf32":
            operands = () if args[-1] > 1 and args[1].shape[1] == 1 else (0, 1)  # depthwise ones are not rounded
        elif name in MATRIX_PRODUCTS and torch.backends.cuda.matmul.fp32_precision == "tf32":
            operands = (1, 2) if "add" in name else (0, 1)
        for i in (i for i in operands if args[i].dtype == torch.float32):
            args[i] = (args[i].view(torch.int32) + 0x1000 & -0x2000).view(torch.float32)
        return function(*args, **(kwargs or {}))


def copies(inputs: list[Any], least: torch.dtype = torch.int8) -> list[Any]:
    """With reals that are at least that wide."""

    def copy(x: torch.Tensor) -> torch.Tensor:
        return x.to(least if x.is_floating_point() and x.itemsize < least.itemsize else x.dtype, copy=True)

    return [copy(x) if isinstance(x, torch.Tensor) else x for x in inputs]


def exactly(solve: Solve, inputs: list[Any]) -> dict[str, torch.Tensor]:
    """In FP64, or in FP32 if the reference has that type written into it."""
    usual = torch.get_default_dtype()
    try:
        torch.set_default_dtype(torch.float64)  # for the tensors that it makes itself
        with contextlib.suppress(RuntimeError, AssertionError):
            return solve(copies(inputs, torch.float64))
    finally:
        torch.set_default_dtype(usual)
    return solve(copies(inputs, torch.float32))


def excess(found: torch.Tensor, wanted: torch.Tensor, rtol: float = 0) -> float:
    """The largest error beyond `rtol`, as a share of the root mean square."""
    wanted = wanted.double()
    beyond = float(((found.double() - wanted).abs() - rtol * wanted.abs()).nan_to_num(0, 0, 0).max())
    return beyond / (float(wanted[wanted.isfinite()].square().mean().sqrt()) or 1e-300) if beyond > 0 else 0


def rounded_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return math.ceil(value / unit - 1e-9) * unit


def relatives(dtype: torch.dtype) -> list[float]:
    """The values that `rtol` may take. For 16 bits they are two, four and eight roundings."""
    least = LEAST_TOLERANCE.get(dtype) or rounded_up(torch.finfo(dtype).eps)
    return [least, 2 * least, 4 * least] if dtype.itemsize == 2 else [least]


class Errors:
    """The largest of one result over some draws, beyond half of each `rtol`."""

    def __init__(self, dtype: torch.dtype) -> None:
        self.dtype, self.plain, self.tf32 = dtype, dict.fromkeys(relatives(dtype), 0.0), 0.0

    def add(self, exact: torch.Tensor, plain: torch.Tensor, tf32: torch.Tensor) -> None:
        self.plain = {rtol: max(error, excess(plain, exact, rtol / 2)) for rtol, error in self.plain.items()}
        self.tf32 = max(self.tf32, excess(tf32, exact, min(self.plain) / 2))

    def tolerance(self, name: str, is_narrow: bool, products: int) -> tuple[dict[str, float], str]:
        margin, how = COARSE_MARGIN if is_narrow else MARGIN, ""
        rtol, error = min(self.plain.items(), key=lambda pair: pair[0] + margin * pair[1])
        if not is_narrow and margin * error < COARSE_MARGIN * self.tf32 <= LOOSEST:
            margin, error, how = COARSE_MARGIN, self.tf32, ", since it is set to use TF32 on a GPU"
        if margin * error > (LOOSEST_NARROW if is_narrow else LOOSEST):
            raise Objection(
                f"{name} is largely rounding error, so no tolerance tells right from wrong: PyTorch's own error is "
                f"{error:.2g} times its root mean square"
            )
        # Tensor cores need one product's result in 16 bits for the next, even where the reference keeps 32.
        least = min(self.plain) * (2 if products > 1 and self.dtype.itemsize == 2 else 1 / 8)
        rms = rounded_up(max(margin * error, LEAST_TOLERANCE.get(self.dtype, least)))
        own = f"needs {error:.1g} of the second{how}" if error else "is within half of the first"
        parts = f"{rtol:g} of each value, plus {rms:.1g} of their root mean square"
        return {"rtol": rtol, "rms": rms}, f"Tolerance of {name}: {parts}. PyTorch's own error {own}."


def choose_tolerances(solve: Solve, draws: Iterable[list[Any]]) -> tuple[dict[str, dict[str, float]], list[str]]:
    """For each result of a real type, and the reasons in words."""
    errors, is_narrow = dict[str, Errors](), False
    for inputs in draws:
        exact, plain = exactly(solve, inputs), solve(copies(inputs))
        with (tf32 := AsTf32()):
            coarse = solve(copies(inputs))
        reals = [x for x in (*inputs, *plain.values()) if isinstance(x, torch.Tensor) and x.is_floating_point()]
        is_narrow = any(x.itemsize < 4 for x in reals)
        for name in (name for name, x in plain.items() if x.is_floating_point()):
            errors.setdefault(name, Errors(plain[name].dtype)).add(exact[name], plain[name], coarse[name])
    chosen = {name: each.tolerance(name, is_narrow, tf32.products) for name, each in errors.items()}
    return {name: tolerance for name, (tolerance, _) in chosen.items()}, [reason for _, reason in chosen.values()]
