"""QR's shipped kernels as Python functions, through `hone export` as a user gets them."""

import functools
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import torch
from common import ROOT, Workspace

Factorize = Callable[[torch.Tensor], tuple[torch.Tensor, torch.Tensor]]


def loaded(export: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(export.stem, export)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@functools.cache
def exported(name: str) -> Factorize:
    """The champions of the tier with this name, or else this file of kernels/qr at every shape."""
    space = Workspace()
    tier = "strict" if name.endswith(".cu") else name
    file = f"qr_{name.removesuffix('.cu')}.py"
    space.hone("export", "--no-board", "-o", file, "--problem", "qr", "--accuracy", tier)
    module = loaded(space.path / file)
    if name.endswith(".cu"):  # as a problem's general kernel, it would first be judged at every size, for minutes
        module.ROUTER.routes[:] = [module.ROUTES[-1]._replace(source=(ROOT / "kernels/qr" / name).read_text())]
    function: Factorize = module.qr
    return function
