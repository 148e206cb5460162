"""Puts hone's operators under PyTorch's dispatcher, in the place of its CUDA kernels.

Autograd, vmap, autocast and torch.compile all act above that place, so they work as before. It also catches callers
that took hold of torch.linalg.qr before enable() was called.
"""

import functools
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch

from . import operators

DISPATCH_KEY = "CUDA"

# For each of PyTorch's operators: what computes it, and the arguments that take its results.
ROUTES: dict[str, tuple[Callable[..., operators.Results], list[str]]] = {
    "linalg_qr": (operators.qr, []),
    "linalg_qr.out": (operators.qr, ["Q", "R"]),
    "geqrf": (operators.geqrf, []),
    "geqrf.a": (operators.geqrf, ["a", "tau"]),
    "linalg_householder_product": (operators.householder_product, []),
    "linalg_householder_product.out": (operators.householder_product, ["out"]),
    "linalg_lstsq.out": (operators.lstsq, ["solution", "residuals", "rank", "singular_values"]),  # the other calls it
}


class Switch(threading.local):
    everywhere = False  # set on the class, for all threads
    here = False


SWITCH = Switch()
LOCK = threading.Lock()


def enable() -> None:
    """Routes torch.linalg.qr, householder_product and lstsq, and torch.geqrf, to hone's kernels, in all threads."""
    install()
    Switch.everywhere = True


def disable() -> None:
    """Undoes enable()."""
    Switch.everywhere = False


def routed(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Calls a function of PyTorch's as if enable() held for this call alone."""
    if torch.compiler.is_compiling():
        return function(*arguments, **options)
    install()
    before, SWITCH.here = SWITCH.here, True
    try:
        return function(*arguments, **options)
    finally:
        SWITCH.here = before


def install() -> None:
    with LOCK:
        overrides()


@functools.cache
def overrides() -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for name, (compute, out_names) in ROUTES.items():
            original = torch.library.get_kernel(f"aten::{name}", DISPATCH_KEY)
            library.impl(name, kernel_for(compute, original, out_names), DISPATCH_KEY, with_keyset=True)
    return library


def kernel_for(
    compute: Callable[..., operators.Results], original: Any, out_names: Sequence[str]
) -> Callable[..., Any]:
    def kernel(keys: Any, *arguments: Any, **options: Any) -> Any:
        results = None
        if SWITCH.everywhere or SWITCH.here:
            results = compute(*arguments, **{name: x for name, x in options.items() if name not in out_names})
        if results and out_names:
            results = fill([options[name] for name in out_names], results)
        if results is None:
            return original.call_boxed(keys, *arguments, **options)
        return results if len(results) > 1 else results[0]

    return kernel


def fill(outs: list[torch.Tensor], results: Sequence[torch.Tensor]) -> operators.Results:
    """None if an output needs PyTorch's cast, warning or error. An output may be an input too."""
    pairs = list(zip(outs, results, strict=True))
    if any(
        (out.dtype, out.device) != (x.dtype, x.device) or (out.numel() and out.shape != x.shape) for out, x in pairs
    ):
        return None
    for out, x in pairs:
        if out.untyped_storage().nbytes() == 0:
            out.set_(x)
        else:
            (out if out.shape == x.shape else out.resize_(x.shape)).copy_(x)
    return tuple(outs)
