"""For a file that goes to no leaderboard: kernels run on the caller's current stream."""

import contextlib
import threading
from ctypes import c_bool, c_double, c_float, c_int32, c_int64, c_size_t, c_void_p
from typing import Any

import torch

from .arguments import checked_scalar, common_device, separate, write_back
from .contract import Tensor
from .cuda import allocate, blas_handle, check, enter_context, library
from .router import Router
from .schedule import Schedule
from .solver import Solver

SCALARS: dict[str, Any] = {
    "torch.float32": c_float,
    "torch.float64": c_double,
    "torch.int32": c_int32,
    "torch.int64": c_int64,
    "torch.bool": c_bool,
}
BLAS_WORKSPACE_BYTES = 32 << 20  # what cuBLAS asks for on Hopper

# All threads and streams share one handle for each device, since making another is not allowed in a capture.
BLAS_LOCK = threading.Lock()


def run_on_stream(schedule: Schedule, stream: int, addresses: list[int]) -> None:
    """Scratch comes from PyTorch's allocator in every call. That lends it again only to later work on the same stream,
    and keeps what a capture took for as long as the graph lives."""
    workspace_bytes = BLAS_WORKSPACE_BYTES if schedule.uses_blas else 0
    size = schedule.scratch_bytes + workspace_bytes
    scratch = allocate((size,), (1,), torch.uint8) if size else None
    start = 0 if scratch is None else scratch.data_ptr()
    if schedule.configs and (schedule.configs[-1].queue or 0) != stream:
        for config in schedule.configs:
            config.queue = stream
    if not schedule.uses_blas:
        schedule.run([*addresses, start])
        return
    with BLAS_LOCK:
        workspace = c_void_p(start + schedule.scratch_bytes), c_size_t(workspace_bytes)
        check(library("cublas").cublasSetStream_v2(schedule.blas, c_void_p(stream)))
        check(library("cublas").cublasSetWorkspace_v2(schedule.blas, *workspace))
        schedule.run([*addresses, start])


def check_tensors(named: list[tuple[Tensor, Any]]) -> torch.device:
    device = common_device(named)
    for tensor, x in named:
        if not x.is_cuda:
            raise ValueError(f"{tensor.name} must be on a CUDA device, not on {x.device}")
        if not x.is_contiguous():
            raise ValueError(f"{tensor.name} must be contiguous; pass {tensor.name}.contiguous()")
    return device


def scalar_bits(tensor: Tensor, value: Any) -> int:
    return int.from_bytes(bytes(SCALARS[str(tensor.dtype)](checked_scalar(tensor, value))), "little")


class StreamSolver(Solver):
    """A schedule serves every stream, and holds no memory of the GPU's."""

    def __init__(self, router: Router) -> None:
        super().__init__(router, schedules_kept=256)

    def solve(self, /, *given: Any, **arguments: int) -> list[torch.Tensor]:
        named = list(zip(self.given, given, strict=True))
        device = check_tensors([(tensor, x) for tensor, x in named if tensor.kind != "scalar"])
        for name, value in arguments.items():
            if not isinstance(value, int):
                raise TypeError(f"{name} must be an integer, not {value!r}")
        with torch.cuda.device(device):
            signature = (
                part
                for tensor, x in named
                for part in (((), tensor.dtype) if tensor.kind == "scalar" else (x.shape, x.dtype))
            )
            schedule, layouts = self.prepare(device.index, tuple(arguments.items()), *signature)
            outputs = [allocate(*layout) for layout in layouts]
            usable = separate(named)
            if schedule is not None:
                addresses = [
                    scalar_bits(tensor, x) if tensor.kind == "scalar" else x.data_ptr()
                    for tensor, x in zip(self.given + self.new, usable + outputs, strict=True)
                ]
                run_on_stream(schedule, torch.cuda.current_stream().cuda_stream, addresses)
        write_back(named, usable)
        for x in (x for tensor, x in named if tensor.kind == "inout"):
            torch.autograd.graph.increment_version(x)  # or a backward pass that has saved it would go on unawares
        return outputs

    def shape_with_kernel(self, given: list[Any]) -> dict[str, int] | None:
        """Nothing if no kernel takes these arguments."""
        named = [(tensor, x) for tensor, x in zip(self.given, given, strict=True) if tensor.kind != "scalar"]
        if not all(x.is_cuda and x.device == named[0][1].device for _, x in named):
            return None
        sizes = [getattr(x, "shape", ()) for x in given]
        dtypes = [getattr(x, "dtype", tensor.dtype) for tensor, x in zip(self.given, given, strict=True)]
        with torch.cuda.device(named[0][1].device), contextlib.suppress(ValueError):
            values = self.contract.read_shape(sizes, dtypes, {})
            if self.contract.has_work(values) and not torch.cuda.is_current_stream_capturing():
                enter_context(named[0][1].device.index)
                self.router.plan_for(values)
                return values
        return None

    def make_schedule(self, device: int, *key: Any) -> tuple[Schedule | None, list[Any]]:
        arguments = {name: int(value) for name, value in key[0]}
        values = self.contract.read_shape(key[1::2], key[2::2], arguments)
        if not self.contract.has_work(values):
            return None, self.layouts(values)
        enter_context(device)
        if not self.router.knows(values) and torch.cuda.is_current_stream_capturing():
            raise RuntimeError(
                f"a CUDA graph is being captured, and the first call at the shape {values} has to compile and to wait "
                "for the GPU; make one call at this shape before the capture"
            )
        plan, kernels = self.router.plan_for(values)
        schedule = Schedule(plan, kernels, self.places, keeps_scratch=False)
        if schedule.uses_blas:
            schedule.blas.value = blas_handle(device, None).value
        return schedule, self.layouts(values)
