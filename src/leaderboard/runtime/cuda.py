"""CUDA's libraries, and what they say of the card."""

import ctypes
import functools
import os
import sys
from ctypes import byref, c_int, c_void_p
from pathlib import Path
from typing import NamedTuple

import torch

try:  # what torch.compile's own code calls: the same allocator, without the dispatcher's microsecond
    allocate, current_device = torch._C._dynamo.guards._empty_strided_cuda, torch._C._cuda_getDevice
except AttributeError:
    current_device = torch.cuda.current_device

    def allocate(size: tuple[int, ...], strides: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
        return torch.empty_strided(size, strides, dtype=dtype, device="cuda")


class Card(NamedTuple):
    """What a plan sees of the GPU."""

    capability: int
    multiprocessors: int
    shared_bytes: int
    l2_bytes: int


class Kernel(NamedTuple):
    function: c_void_p
    parameters: list[int]  # a code for each one's type
    most_shared_bytes: int


class Unfit(Exception):
    """A route accepts the shape, but cannot run on this card."""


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
    values = [c_int() for _ in range(5)]
    for value, attribute in zip(values, (75, 76, 16, 97, 38), strict=True):
        check(library("cuda").cuDeviceGetAttribute(byref(value), attribute, device))
    major, minor, *sizes = (value.value for value in values)
    return Card(10 * major + minor, *sizes)


@functools.cache
def blas_handle(device: int, thread: int) -> c_void_p:
    handle = c_void_p()
    check(library("cublas").cublasCreate_v2(byref(handle)))
    return handle
