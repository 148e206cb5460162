"""For a file that goes to no leaderboard: kernels run on the caller's current stream."""

import functools
import threading
from collections.abc import Callable
from ctypes import byref, c_void_p
from typing import Any

import torch

from .cuda import allocate, check, library
from .solver import Solver


@functools.cache
def blas_handle_on(device: int, thread: int, stream: int) -> c_void_p:
    handle = c_void_p()
    check(library("cublas").cublasCreate_v2(byref(handle)))
    check(library("cublas").cublasSetStream_v2(handle, c_void_p(stream)))
    return handle


class StreamSolver(Solver):
    """Each stream has schedules of its own, so that calls on two of them share no scratch."""

    def solve(self, /, *given: torch.Tensor, **arguments: int) -> list[torch.Tensor]:
        self.check_tensors(given)
        device = given[0].device
        with torch.cuda.device(device):
            stream = torch.cuda.current_stream().cuda_stream
            signature = (part for x in given for part in (x.shape, x.dtype))
            run, layouts = self.prepare(device.index, stream, tuple(arguments.items()), *signature)
            outputs = [allocate(*layout) for layout in layouts]
            aligned = [x if x.data_ptr() % 16 == 0 else x.clone() for x in given]
            run([x.data_ptr() for x in aligned + outputs])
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

    def make_schedule(self, device: int, *key: Any) -> tuple[Callable[[list[int]], None], list[Any]]:
        stream, arguments, *signature = key
        for name, value in arguments:
            if not isinstance(value, int):
                raise TypeError(f"{name} must be an integer, not {value!r}")
        values = self.read_shape(signature[0::2], signature[1::2], {name: int(value) for name, value in arguments})
        schedule = self.schedule_for(values)
        if schedule is None:
            return lambda addresses: None, self.layouts(values)
        for config in schedule.configs:
            config.queue = stream
        if schedule.blas:
            schedule.blas.value = blas_handle_on(device, threading.get_ident(), stream).value
        return schedule.run, self.layouts(values)
