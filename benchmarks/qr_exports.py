"""QR's shipped kernels as Python functions, through `hone export` as a user gets them."""

import functools
import importlib.util
import sys
from collections.abc import Callable

import torch
from common import ROOT, Workspace

Factorize = Callable[[torch.Tensor], tuple[torch.Tensor, torch.Tensor]]


@functools.cache
def exported(name: str) -> Factorize:
    """The champions of the tier with this name, or else this file of kernels/qr at every shape."""
    space = Workspace()
    tier = "strict" if name.endswith(".cu") else name
    space.hone("export", "--no-board", "-o", "kernels.py", "--problem", "qr", "--accuracy", tier)
    spec = importlib.util.spec_from_file_location("qr_" + name.removesuffix(".cu"), space.path / "kernels.py")
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if name.endswith(".cu"):  # as a problem's general kernel, it would first be judged at every size, for minutes
        module.ROUTER.routes[:] = [module.ROUTES[-1]._replace(source=(ROOT / "kernels/qr" / name).read_text())]
    function: Factorize = module.qr
    return function
