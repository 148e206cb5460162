"""For a file that goes to a leaderboard: kernels run on the default queue, and a launcher in C++ issues them."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_void_p
from typing import Any

import torch

from .cuda import allocate, current_device, library
from .extension import load_extension
from .router import Router
from .schedule import Schedule
from .solver import Solver


class BoardSolver(Solver):
    """A call tries `launch`, the launcher of the latest shape, before solve(). A board's checker leaves the CPU's
    caches cold, and then the GPU waits microseconds for each line of Python before the first launch."""

    def __init__(self, launcher_source: str, router: Router) -> None:
        super().__init__(router, schedules_kept=16)  # each holds its scratch
        self.launcher_source = launcher_source
        self.launch: Callable[..., list[torch.Tensor] | None] = decline_tensors

    def solve(self, *given: torch.Tensor) -> list[torch.Tensor]:
        """Takes the inputs and the given outputs, and returns the new ones."""
        device = current_device()
        key, addresses, outputs = [device], [], []
        for x in given:
            address = x.data_ptr()
            if address % 16 or x.get_device() != device or not x.is_contiguous():
                return self.solve_with_copies(given)
            key += x.shape, x.dtype
            addresses.append(address)
        refuse_capture(device)
        run, layouts, self.launch = self.prepare(*key)
        for size, strides, dtype in layouts:
            outputs.append(x := allocate(size, strides, dtype))
            addresses.append(x.data_ptr())
        run(addresses)
        return outputs

    def solve_with_copies(self, given: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """Kernels use 16-byte accesses on row-major data, and run on the current device."""
        if not given[0].is_cuda or any(x.device != given[0].device for x in given):
            raise ValueError(f"the tensors must be on one CUDA device, not on {[str(x.device) for x in given]}")
        dense = [x if x.is_contiguous() and x.data_ptr() % 16 == 0 else x.new_empty(x.shape).copy_(x) for x in given]
        with torch.cuda.device(given[0].device):
            outputs = self.solve(*dense)
        for tensor, x, copy in zip(self.given, given, dense, strict=True):
            if tensor.is_written() and copy is not x:
                x.copy_(copy)
        return outputs

    def make_schedule(self, device: int, *key: Any) -> tuple[Any, ...]:
        values = self.contract.read_shape(key[0::2], key[1::2], {})
        layouts = self.layouts(values)
        if not self.contract.has_work(values):
            return lambda addresses: None, layouts, decline_tensors
        torch.cuda.synchronize()  # gives a new thread its context, and ends the use of an old schedule's scratch
        with ThreadPoolExecutor(1) as pool:  # builds beside NVRTC, and never during a later call, which may be timed
            loading = pool.submit(load_extension, self.launcher_source)
            plan, kernels = self.router.plan_for(values)
        schedule = Schedule(plan, kernels, self.places, keeps_scratch=True)
        if (extension := loading.result()) is None:
            return schedule.run, layouts, decline_tensors
        launcher = extension.make_launcher(
            allocate((0,), (1,), torch.uint8),
            [torch.empty(size, dtype=dtype, device="meta") for size, dtype in zip(key[0::2], key[1::2], strict=True)],
            [torch.empty(size, dtype=dtype, device="meta") for size, _, dtype in layouts],
            [(ctypes.addressof(argument), place, offset) for argument, place, offset in schedule.updates],
            launcher_steps(schedule),
            capture_probe(device),
            schedule,
        )
        return schedule.run, layouts, launcher


def capture_probe(device: int) -> Callable[[], object]:
    """A cheap function that raises while this thread captures a CUDA graph. PyTorch before 2.1 has none."""
    return getattr(torch.cuda.default_generators[device], "get_offset", int)


def refuse_capture(device: int) -> None:
    try:
        capture_probe(device)()
    except RuntimeError as reason:
        raise RuntimeError(
            "this file is for a leaderboard and launches on the default queue, so a CUDA graph would leave its kernels "
            "out; write a file for your own code with `hone export --no-board`"
        ) from reason


def decline_tensors(*given: torch.Tensor) -> None:
    """Stands in where there is no launcher."""


def launcher_steps(schedule: Schedule) -> list[Any]:
    """A launch as four addresses. Calls of cuBLAS, and those that encode a tensor map, stay with ctypes."""
    return [
        [ctypes.cast(pointer, c_void_p).value for pointer in (function, *arguments[:3])]
        if function is library("cuda").cuLaunchKernelEx
        else functools.partial(function, *arguments)
        for function, arguments in schedule.calls
    ]
