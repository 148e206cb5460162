"""For a file that goes to no leaderboard: kernels run on the caller's current stream."""

import threading
from ctypes import c_size_t, c_void_p
from typing import Any

import torch

from .cuda import allocate, blas_handle, check, enter_context, library
from .router import Router
from .schedule import Schedule
from .solver import Solver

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


class StreamSolver(Solver):
    """A schedule serves every stream, and holds no memory of the GPU's."""

    def __init__(self, router: Router) -> None:
        super().__init__(router, schedules_kept=256)

    def solve(self, /, *given: torch.Tensor, **arguments: int) -> list[torch.Tensor]:
        self.check_tensors(given)
        for name, value in arguments.items():
            if not isinstance(value, int):
                raise TypeError(f"{name} must be an integer, not {value!r}")
        device = given[0].device
        with torch.cuda.device(device):
            signature = (part for x in given for part in (x.shape, x.dtype))
            schedule, layouts = self.prepare(device.index, tuple(arguments.items()), *signature)
            outputs = [allocate(*layout) for layout in layouts]
            aligned = [x if x.data_ptr() % 16 == 0 else x.clone() for x in given]
            if schedule is not None:
                addresses = [x.data_ptr() for x in aligned + outputs]
                run_on_stream(schedule, torch.cuda.current_stream().cuda_stream, addresses)
        for tensor, x, copy in zip(self.given, given, aligned, strict=True):
            if tensor.kind == "given output" and copy is not x:
                x.copy_(copy)
        return outputs

    def check_tensors(self, given: tuple[torch.Tensor, ...]) -> None:
        for tensor, x in zip(self.given, given, strict=True):
            if not isinstance(x, torch.Tensor):
                raise TypeError(f"{tensor.name} must be a tensor, not a {type(x).__name__}")
            if not x.is_cuda:
                raise ValueError(f"{tensor.name} must be on a CUDA device, not on {x.device}")
            if x.device != given[0].device:
                raise ValueError(f"{tensor.name} is on {x.device}, and {self.given[0].name} on {given[0].device}")
            if not x.is_contiguous():
                raise ValueError(f"{tensor.name} must be contiguous; pass {tensor.name}.contiguous()")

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
