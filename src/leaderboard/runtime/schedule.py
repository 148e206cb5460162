"""Turns the words of a plan into calls of the driver and of cuBLAS."""

import ctypes
import math
import struct
import threading
from ctypes import byref, c_char_p, c_int64, c_uint, c_uint64, c_void_p
from typing import Any

import torch

from .cuda import Card, Kernel, Unfit, allocate, blas_handle, check, current_device, library

F32, F64, F16, BF16 = 1, 2, 3, 4
ELEMENT_BYTES = [1, 4, 8, 2, 2, 1, 1, 1, 2, 2, 4, 4, 8, 8, 1]
CLUSTER_SHAPE, DEPENDENT_LAUNCH = 4, 6  # the driver's launch attributes


class LaunchConfig(ctypes.Structure):
    _fields_ = (
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
        ("shared_bytes", c_uint),
        ("queue", c_void_p),  # null: the default one
        ("attributes", c_char_p),
        ("attribute_count", c_uint),
    )


class Schedule:
    """A plan as a list of driver calls, with everything packed but the addresses of the caller's tensors."""

    def __init__(self, words: list[int], places: list[int], card: Card) -> None:
        self.words, self.places, self.card = iter(words), places, card
        self.scratch_bytes: list[int] = []
        self.addresses: dict[tuple[int, int], c_uint64] = {}  # by buffer and offset
        self.tensor_maps: dict[tuple[int, ...], Any] = {}
        self.first_calls: list[tuple[Any, tuple[Any, ...]]] = []
        self.calls: list[tuple[Any, tuple[Any, ...]]] = []
        self.launches: list[tuple[str, int, c_void_p, list[Any], Any]] = []
        self.configs: list[LaunchConfig] = []
        self.blas = c_void_p()  # a handle, if a step needs one
        self.steps = 0
        for record in self.words:
            (self.read_scratch, self.read_launch, self.read_gemm)[record]()

    def names(self) -> set[str]:
        return {name for name, *_ in self.launches}

    def bind(self, kernels: dict[str, Kernel]) -> None:
        """Gives the steps their code and their scratch."""
        for name, shared_bytes, function, values, pointers in self.launches:
            if shared_bytes > kernels[name].most_shared_bytes:
                raise Unfit(f"{name} needs more shared memory than the card has")
            function.value = kernels[name].function.value
            for i, parameter in enumerate(kernels[name].parameters):
                if isinstance(values[i], int | float):
                    values[i] = {F32: ctypes.c_float, F64: ctypes.c_double}.get(parameter, c_int64)(values[i])
                pointers[i] = ctypes.addressof(values[i])
        self.scratch = [allocate((max(size, 1),), (1,), torch.uint8) for size in self.scratch_bytes]
        self.updates = []
        for (buffer, offset), address in self.addresses.items():
            if buffer < len(self.places):
                self.updates.append((address, self.places[buffer], offset))
            else:
                address.value = self.scratch[buffer - len(self.places)].data_ptr() + offset
        for call, arguments in self.first_calls:
            check(call(*arguments))

    def run(self, addresses: list[int]) -> None:
        for address, place, offset in self.updates:
            address.value = addresses[place] + offset
        for function, arguments in self.calls:
            if status := function(*arguments):
                check(status)

    def require_hopper(self, feature: str) -> None:
        if self.card.capability < 90:
            raise Unfit(f"{feature} need compute capability 9.0")

    def take(self, count: int) -> list[int]:
        return [next(self.words) for _ in range(count)]

    def take_real(self) -> float:
        return float(struct.unpack("d", struct.pack("q", next(self.words)))[0])

    def address(self, buffer: int, offset: int) -> c_uint64:
        return self.addresses.setdefault((buffer, offset), c_uint64())

    def take_tensor_map(self) -> Any:
        self.require_hopper("tensor maps")
        element, _, buffer, offset, rank = self.take(5)
        sizes, strides, box, swizzle = self.take(rank), self.take(rank - 1), self.take(rank), next(self.words)
        key = (element, buffer, offset, *sizes, *strides, *box, swizzle)
        if key not in self.tensor_maps:
            memory = ctypes.create_string_buffer(192)
            self.tensor_maps[key] = aligned = (ctypes.c_char * 128).from_buffer(memory, -ctypes.addressof(memory) % 64)
            kind = {1: 0, 2: 1, 4: 2, 8: 4}[ELEMENT_BYTES[element]]  # only the size matters for a plain copy
            extents = (c_uint64 * rank)(*sizes), (c_uint64 * rank)(*strides), (c_uint * rank)(*box)
            modes = (c_uint * rank)(*[1] * rank), 0, (swizzle // 32).bit_length(), 2, 0
            arguments = (aligned, kind, rank, self.address(buffer, offset), *extents, *modes)
            calls = self.calls if buffer < len(self.places) else self.first_calls
            calls.append((library("cuda").cuTensorMapEncodeTiled, arguments))
        return self.tensor_maps[key]

    def read_scratch(self) -> None:
        self.scratch_bytes.append(next(self.words))

    def read_launch(self) -> None:
        length = next(self.words)
        name = b"".join(struct.pack("q", word) for word in self.take((length + 7) // 8))[:length].decode()
        if template := self.take(next(self.words)):
            name += f"<{', '.join(map(str, template))}>"
        grid, block, cluster = self.take(3), self.take(3), self.take(3)
        shared_bytes, dependent, count = self.take(3)
        readers = (lambda: self.address(*self.take(4)[2:]), self.words.__next__, self.take_real, self.take_tensor_map)
        values = [readers[next(self.words)]() for _ in range(count)]

        attributes = []
        if math.prod(cluster) > 1:
            self.require_hopper("clusters")
            attributes.append(struct.pack("q3I52x", CLUSTER_SHAPE, *cluster))
        if dependent and self.card.capability >= 90 and self.steps > 0:  # a first step waits for the caller's work
            attributes.append(struct.pack("qi60x", DEPENDENT_LAUNCH, 1))
        config = LaunchConfig(tuple(grid), tuple(block), shared_bytes, None, b"".join(attributes), len(attributes))
        self.configs.append(config)
        function, pointers = c_void_p(), (c_void_p * count)()
        self.launches.append((name, shared_bytes, function, values, pointers))
        self.calls.append((library("cuda").cuLaunchKernelEx, (byref(config), function, pointers, None)))
        self.steps += 1

    def read_gemm(self) -> None:
        m, n, k, batch, compute = self.take(5)
        alpha, beta = (byref((ctypes.c_double if compute == 2 else ctypes.c_float)(self.take_real())) for _ in "ab")
        operands, transposed = [], []
        for _ in "abc":
            element, _read_only, buffer, offset, row_stride, batch_stride, flag = self.take(7)
            kind = {F32: 0, F64: 1, F16: 2, BF16: 14}[element]
            operands.append((self.address(buffer, offset), kind, row_stride, c_int64(batch_stride)))
            transposed.append(flag)
        a, b, c = operands
        # cuBLAS is column-major, where the same memory holds c' = b' a'.
        self.blas.value = blas_handle(current_device(), threading.get_ident()).value
        sizes = (self.blas, transposed[1], transposed[0], n, m, k)
        arguments = (*sizes, alpha, *b, *a, beta, *c, batch, (68, 77, 70)[compute], -1)
        self.calls.append((library("cublas").cublasGemmStridedBatchedEx, arguments))
        self.steps += 1
