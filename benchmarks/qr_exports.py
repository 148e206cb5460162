"""QR's shipped kernels as Python functions, through `hone export` as a user gets them."""

import functools
import importlib.util
import shutil
import sys
from collections.abc import Callable

import torch
from common import ROOT, Workspace

Factorize = Callable[[torch.Tensor], tuple[torch.Tensor, torch.Tensor]]


@functools.cache
def exported(name: str) -> Factorize:
    """The champions of the tier with this name, or else this file of kernels/qr at every shape."""
    space = Workspace()
    if name.endswith(".cu"):
        folder = shutil.copytree(ROOT / "kernels/qr", space.path / "qr", ignore=shutil.ignore_patterns("champions.*"))
        problem = folder / "problem.yaml"
        problem.write_text(problem.read_text().replace("general: blocked.cu", f"general: {name}"))
        space.hone("export", "--no-board", "-o", "kernels.py", "--problem", str(folder), "--accuracy", "strict")
    else:
        space.hone("export", "--no-board", "-o", "kernels.py", "--problem", "qr", "--accuracy", name)
    spec = importlib.util.spec_from_file_location("qr_" + name.removesuffix(".cu"), space.path / "kernels.py")
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    function: Factorize = module.qr
    return function
