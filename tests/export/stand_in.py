"""Exports as modules. Without a GPU a stand-in takes the driver's calls, and the plan is one launch."""

import contextlib
import ctypes
import functools
import importlib.util
import os
import tempfile
import types
import unittest
import weakref
from unittest import mock

from common import Workspace

try:
    import torch
except ImportError:
    torch = None

CACHE = tempfile.TemporaryDirectory()
os.environ["XDG_CACHE_HOME"] = CACHE.name


@functools.cache
def exported(problem, *flags):
    space = Workspace()
    space.hone("export", "--problem", problem, *flags)
    return space


def export(problem, *flags):
    """A new module in every call."""
    spec = importlib.util.spec_from_file_location(problem, exported(problem, *flags).path / "submission.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@unittest.skipUnless(torch, "needs PyTorch")
class StandIn(unittest.TestCase):
    """`shapes` lists what was planned, `launches` each launch's stream and arguments, `attributes` the codes of its
    attributes, and `blas` the calls of cuBLAS. A test may replace `make_plan`, `kernel` and `resident`."""

    def setUp(self):
        self.stream, self.status, self.capturing, self.resident = 0, 0, False, 2
        self.shapes, self.launches, self.attributes, self.blas, self.allocations = [], [], [], [], []
        for name, stand_in in {
            "synchronize": self.forbid_capture,
            "device": lambda device: contextlib.nullcontext(),
            "current_stream": lambda: types.SimpleNamespace(cuda_stream=self.stream),
            "is_current_stream_capturing": lambda: self.capturing,
            "default_generators": [types.SimpleNamespace(get_offset=self.forbid_capture)],
        }.items():
            self.enterContext(mock.patch.object(torch.cuda, name, stand_in))

    def forbid_capture(self, *arguments):
        if self.capturing:
            raise RuntimeError("not permitted in a capture")
        return 0

    def load(self, problem, *flags):
        self.module = module = export(problem, *flags)
        count = len(module.CONTRACT.tensors)
        self.tensors = [self.place(buffer) for buffer in range(count)]
        self.make_plan = lambda route: module.Plan([], [self.step(*self.tensors)])
        self.pointer = (module.ParameterKind.POINTER, module.Element.OTHER)
        self.kernel = module.Kernel(module.c_void_p(1), [self.pointer] * count, 1024, 1 << 16, True, [])

        def plan(route, shape):
            self.forbid_capture()
            self.shapes.append(shape)
            return self.make_plan(route)

        @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(module.LaunchConfig), *[ctypes.c_void_p] * 3)
        def launch(config, function, pointers, extra):
            arguments = (ctypes.POINTER(ctypes.c_uint64) * len(self.kernel.parameters)).from_address(pointers)
            self.launches.append((config.contents.queue or 0, [argument[0] for argument in arguments]))
            first = ctypes.c_void_p.from_buffer(config.contents, module.LaunchConfig.attributes.offset).value
            codes = (ctypes.c_int.from_address(first + 72 * i).value for i in range(config.contents.attribute_count))
            self.attributes.append(list(codes))
            return self.status

        def allocate(size, strides, dtype):
            self.allocations.append(weakref.ref(x := torch.empty_strided(size, strides, dtype=dtype)))
            return x

        def record(name):
            return lambda handle, first, *rest: self.blas.append((name, getattr(first, "value", first))) or 0

        libraries = types.SimpleNamespace(
            cuLaunchKernelEx=launch,
            cublasCreate_v2=self.forbid_capture,
            cublasSetStream_v2=record("stream"),
            cublasSetWorkspace_v2=record("workspace"),
            cublasGemmStridedBatchedEx=record("gemm"),
        )
        vars(module.ROUTER.compiler).update(plan=plan, passes=lambda wanted: [], kernels=lambda *_: {"f": self.kernel})
        vars(module).update(
            library=lambda name: libraries,
            allocate=allocate,
            current_device=lambda: -1,
            card_of=lambda device: module.Card(90, 132, 1 << 16, 1 << 20, 1 << 30),
            enter_context=lambda device: None,
            resident_blocks=lambda *_: self.resident,
        )
        return module

    def place(self, buffer, offset=0):
        return self.module.Place(self.module.Element.F32, False, buffer, offset)

    def step(self, *arguments, **changes):
        return self.module.Launch("f", *[(1, 1, 1)] * 3, 0, False, False, list(arguments))._replace(**changes)

    def on_card(self, *size, dtype=None):
        class OnCard(torch.Tensor):
            is_cuda = True

        like = torch.zeros(size, dtype=dtype or torch.bfloat16)
        memory = like.new_zeros(like.numel() + 256)  # aligned as a GPU's tensors are
        start = -memory.data_ptr() % 256 // like.element_size()
        return memory[start : start + like.numel()].view(size).as_subclass(OnCard)
