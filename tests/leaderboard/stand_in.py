"""Exports as modules. Without a GPU a stand-in takes the driver's calls, and the plan is one launch."""

import contextlib
import ctypes
import importlib.util
import os
import tempfile
import types
import unittest
from unittest import mock

from common import Workspace

try:
    import torch
except ImportError:
    torch = None

CACHE = tempfile.TemporaryDirectory()
os.environ["XDG_CACHE_HOME"] = CACHE.name


def export(problem, *flags):
    space = Workspace()
    space.hone("export", "--problem", problem, *flags)
    spec = importlib.util.spec_from_file_location(problem, space.path / "submission.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@unittest.skipUnless(torch, "needs PyTorch")
class StandIn(unittest.TestCase):
    def setUp(self):
        self.stream, self.status, self.shapes, self.launches = 0, 0, [], []
        for name, stand_in in {
            "synchronize": lambda: None,
            "device": lambda device: contextlib.nullcontext(),
            "current_stream": lambda: types.SimpleNamespace(cuda_stream=self.stream),
        }.items():
            self.enterContext(mock.patch.object(torch.cuda, name, stand_in))

    def load(self, problem, *flags):
        module = export(problem, *flags)
        card = module.Card(90, 132, 1 << 16, 1 << 20)

        def plan(route, shape, places):
            self.shapes.append(shape)
            buffers = [word for buffer in range(len(places)) for word in (0, 1, 0, buffer, 0)]
            return module.Schedule([1, 1, ord("f"), 0, *[1] * 9, 0, 0, len(places), *buffers], places, card)

        @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(module.LaunchConfig), *[ctypes.c_void_p] * 3)
        def launch(config, function, pointers, extra):
            arguments = (ctypes.POINTER(ctypes.c_uint64) * len(module.SOLVER.tensors)).from_address(pointers)
            self.launches.append((config.contents.queue or 0, [argument[0] for argument in arguments]))
            return self.status

        kernel = module.Kernel(module.c_void_p(1), [256] * len(module.SOLVER.tensors), 0)
        vars(module.SOLVER.compiler).update(plan=plan, passes=lambda wanted: [], kernels=lambda *_: {"f": kernel})
        module.library = lambda name: types.SimpleNamespace(cuLaunchKernelEx=launch)
        module.allocate = lambda size, strides, dtype: torch.empty_strided(size, strides, dtype=dtype)
        module.current_device = lambda: -1
        return module

    def on_card(self, *size, dtype=None):
        class OnCard(torch.Tensor):
            is_cuda = True

        return torch.zeros(size, dtype=dtype or torch.bfloat16).as_subclass(OnCard)
