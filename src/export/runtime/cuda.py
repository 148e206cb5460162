"""CUDA's libraries, and what they say of the card."""

import ctypes
import functools
import os
import sys
from ctypes import byref, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import NamedTuple

import torch

# From cuda.h.
MULTIPROCESSOR_COUNT, L2_BYTES, CAPABILITY_MAJOR, CAPABILITY_MINOR, SHARED_BYTES_OPT_IN = 16, 38, 75, 76, 97

try:  # what torch.compile's own code calls: the same allocator, without the dispatcher's microsecond
    allocate, current_device = torch._C._dynamo.guards._empty_strided_cuda, torch._C._cuda_getDevice
except AttributeError:
    current_device = torch.cuda.current_device

    def allocate(size: tuple[int, ...], strides: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
        return torch.empty_strided(size, strides, dtype=dtype, device="cuda")


class Card(NamedTuple):
    capability: int
    multiprocessors: int
    shared_bytes: int
    l2_bytes: int
    memory_bytes: int


class Kernel(NamedTuple):
    function: c_void_p
    parameters: list[tuple[int, int]]  # each one's ParameterKind and Element
    most_threads: int
    most_shared_bytes: int  # dynamic
    waits_for_previous_step: bool  # if not, it must not start early
    warnings: list[str]  # the assembler's


class Unfit(Exception):
    """A route accepts the shape, but cannot run it on this card."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Unfit(reason)


@functools.cache
def cuda_folders() -> list[Path]:
    """Where CUDA may be: in the wheels beside PyTorch, or in a toolkit."""
    wheels = [folder for entry in sys.path for folder in sorted(Path(entry).glob("nvidia/*"), reverse=True)]
    return [*wheels, Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))]


@functools.cache
def library(name: str) -> ctypes.CDLL:
    file = "libcuda.so.1" if name == "cuda" else f"lib{name}.so.{str(torch.version.cuda).split('.')[0]}"
    found = [path for folder in cuda_folders() for path in folder.glob(f"lib*/{file}")]
    return ctypes.CDLL(str(found[0]) if found else file)


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"a CUDA call failed with status {status}")


@functools.cache
def card_of(device: int) -> Card:
    def attribute(code: int) -> int:
        check(library("cuda").cuDeviceGetAttribute(byref(value := c_int()), code, device))
        return value.value

    check(library("cuda").cuDeviceTotalMem_v2(byref(memory := c_size_t()), device))
    capability = 10 * attribute(CAPABILITY_MAJOR) + attribute(CAPABILITY_MINOR)
    sizes = attribute(MULTIPROCESSOR_COUNT), attribute(SHARED_BYTES_OPT_IN), attribute(L2_BYTES)
    return Card(capability, *sizes, memory.value)


def resident_blocks(kernel: Kernel, threads: int, shared_bytes: int) -> int:
    """How many one multiprocessor holds at once."""
    query = library("cuda").cuOccupancyMaxActiveBlocksPerMultiprocessor
    check(query(byref(blocks := c_int()), kernel.function, threads, c_size_t(shared_bytes)))
    return blocks.value


def enter_context(device: int) -> None:
    """A new thread has no context until something gives it PyTorch's. This waits for nothing."""
    cuda, context = library("cuda"), c_void_p()
    check(cuda.cuCtxGetCurrent(byref(context)))
    if not context:
        check(cuda.cuDevicePrimaryCtxRetain(byref(context), device))
        check(cuda.cuCtxSetCurrent(context))


@functools.cache
def blas_handle(device: int, thread: int | None) -> c_void_p:
    handle = c_void_p()
    check(library("cublas").cublasCreate_v2(byref(handle)))
    return handle
