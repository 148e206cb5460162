"""hone_linalg for tests. On a GPU it is the installed one, or else a new wheel.

Without a GPU it is the source, placed under PyTorch's CPU kernels, with FP64 stand-ins for hone's.
"""

import contextlib
import importlib
import importlib.util
import os
import subprocess
import sys
import types
from unittest import mock

import torch
from common import HONE, ROOT, Workspace

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def install_wheel(space):
    subprocess.run([ROOT / "scripts/wheel"], cwd=space.path, env=os.environ | {"HONE": HONE}, check=True)
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", space.path / "site"]
    subprocess.run([*install, *space.path.glob("dist/*.whl")], check=True)
    sys.path.insert(0, str(space.path / "site"))


def in_fp64(problem, a, b=None):
    a = a.double()
    if problem == "lstsq":
        x = torch.linalg.pinv(a, rtol=0) @ b.double() if a.any() else b.new_full((a.shape[-1], b.shape[-1]), torch.nan)
        results = x, (a @ x.double() - b).square().sum(-2)
    else:
        results = torch.geqrf(a) if problem == "qr" else [x.mT for x in torch.linalg.qr(a)]
    results = [x.float().clone(memory_format=torch.contiguous_format) for x in results]
    return results[1] if problem == "qr_r" else results


def load_with_stand_ins():
    sys.path.insert(0, str(ROOT / "linalg"))
    sys.modules["hone_linalg.kernels"] = types.SimpleNamespace(about=dict, run=in_fp64, serves=lambda *shape: True)
    importlib.import_module("hone_linalg.routing").DISPATCH_KEY = "CPU"


if DEVICE == "cpu":
    load_with_stand_ins()
elif not importlib.util.find_spec("hone_linalg"):
    install_wheel(SPACE := Workspace().share_cache())
hone_linalg = importlib.import_module("hone_linalg")


@contextlib.contextmanager
def problems_run():
    """Gives the list of the problems whose kernels are called meanwhile."""
    names, kernels = [], sys.modules["hone_linalg.kernels"]
    run = kernels.run
    with mock.patch.object(kernels, "run", lambda name, *inputs: names.append(name) or run(name, *inputs)):
        yield names
