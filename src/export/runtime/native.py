"""A package's shared library: the executor that hone's judge runs plans with, and its kernel for PyTorch."""

import ctypes
import functools
import threading
from collections.abc import Sequence
from ctypes import byref, c_bool, c_char_p, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import torch

from .cuda import Unfit
from .plan_format import ELEMENT_TYPES

LOCK = threading.RLock()  # held around every call of the library

KINDS = {"input": 0, "scalar": 1, "inout": 2, "dimension": 3, "new output": 4}  # Operator::Kind


@functools.cache
def executor() -> ctypes.CDLL:
    return ctypes.CDLL(str(Path(__file__).with_name("libhone_torch.so")))


def call(name: str, *arguments: Any) -> None:
    function = getattr(executor(), name)
    function.restype = c_char_p
    if failure := function(*arguments):
        raise (Unfit if failure.startswith(b"P") else RuntimeError)(failure[1:].decode(errors="replace"))


def lists(*values: Sequence[int]) -> Any:
    words = [word for each in values for word in (len(each), *each)]
    return (c_int64 * len(words))(*words)


def add_operator(space: str, name: str, slots: list[tuple[str, torch.dtype]]) -> int:
    """Gives an operator its CUDA kernel, and returns the number that a call has to pass first."""
    codes: list[int] = []
    number = c_int64()
    for kind, dtype in slots:
        codes += KINDS[kind], ELEMENT_TYPES.index(str(dtype))
    with LOCK:
        call("hone_add_operator", space.encode(), name.encode(), lists(codes), byref(number))
    return number.value


class LoadedCode:
    """One plan on one device, and those of its kernels that have been needed."""

    def __init__(self, device: int, plan_image: bytes) -> None:
        self.handle = c_void_p()
        self.kernels: set[str] = set()
        call("hone_open_route", device, plan_image, c_size_t(len(plan_image)), byref(self.handle))

    def name_kernels(self, shape: list[int]) -> set[str] | None:
        """None if the plan declines."""
        call("hone_name_kernels", self.handle, lists(shape), byref(names := c_char_p()))
        return None if names.value is None else set(names.value.decode().splitlines())

    def add_kernel(self, name: str, symbol: str, signature: str, waits: bool, image: bytes) -> None:
        names = (text.encode() for text in (name, symbol, signature))
        call("hone_add_kernel", self.handle, *names, c_bool(waits), image, c_size_t(len(image)))
        self.kernels.add(name)

    def teach(self, operator: int, key: list[int], shape: list[int], sizes: list[Sequence[int]]) -> int:
        """From now on the operator runs calls with this key. Returns their bytes of scratch."""
        scratch, given = c_size_t(), lists(key, shape, *sizes)
        call("hone_learn_shape", c_int64(operator), self.handle, given, c_size_t(len(sizes)), byref(scratch))
        return scratch.value
