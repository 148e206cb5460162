"""Turns a plan into calls of the driver and of cuBLAS."""

import ctypes
import itertools
import math
import struct
import threading
from ctypes import byref, c_char_p, c_double, c_float, c_int64, c_uint, c_uint64, c_void_p
from typing import Any

import torch

from .cuda import Kernel, allocate, blas_handle, check, current_device, library
from .plan import Gemm, Launch, Plan, Scalar, TensorMap
from .plan_format import ELEMENT_BYTES, Compute, Element, Place

SCRATCH_ALIGNMENT = 512

# From cuda.h and cublas_api.h.
COOPERATIVE_LAUNCH, CLUSTER_SHAPE, DEPENDENT_LAUNCH = 2, 4, 6
MAP_TYPE_BY_BYTES = {1: 0, 2: 1, 4: 2, 8: 4}  # only the size matters for a plain copy
NO_INTERLEAVE, PROMOTE_128_BYTES, FILL_WITH_ZEROS = 0, 2, 0
BLAS_TYPES = {Element.F32: 0, Element.F64: 1, Element.F16: 2, Element.BF16: 14}
BLAS_COMPUTE_TYPES = {Compute.F32: 68, Compute.F64: 70, Compute.TF32: 77}
BLAS_DEFAULT_ALGORITHM = -1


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
    """A plan as a list of driver calls, with everything packed but the addresses that a call brings. Tensor i comes as
    address places[i]. Unless the schedule keeps its own scratch, `scratch_bytes` of it come after the tensors."""

    def __init__(self, plan: Plan, kernels: dict[str, Kernel], places: list[int], keeps_scratch: bool) -> None:
        sizes = (size + -size % SCRATCH_ALIGNMENT for size in plan.scratch_bytes)
        *self.scratch_offsets, self.scratch_bytes = itertools.accumulate(sizes, initial=0)
        self.scratch = allocate((self.scratch_bytes,), (1,), torch.uint8) if keeps_scratch else None
        self.places = places
        self.updates: list[tuple[c_uint64, int, int]] = []  # an argument, and the place and offset that it gets
        self.calls: list[tuple[Any, tuple[Any, ...]]] = []
        self.configs: list[LaunchConfig] = []
        self.addresses: dict[tuple[int, int], c_uint64] = {}  # by buffer and offset
        self.tensor_maps: dict[TensorMap, Any] = {}
        self.values: list[Any] = []  # what the calls' arguments point to
        self.uses_blas = any(isinstance(step, Gemm) for step in plan.steps)
        self.blas = c_void_p()
        if self.uses_blas and keeps_scratch:
            self.blas.value = blas_handle(current_device(), threading.get_ident()).value
        for index, step in enumerate(plan.steps):
            if isinstance(step, Launch):
                self.add_launch(step, kernels[step.kernel], first=index == 0)
            else:
                self.add_gemm(step)

    def run(self, addresses: list[int]) -> None:
        for address, place, offset in self.updates:
            address.value = addresses[place] + offset
        for function, arguments in self.calls:
            if status := function(*arguments):
                check(status)

    def address(self, place: Place) -> c_uint64:
        key, scratch_index = (place.buffer, place.offset), place.buffer - len(self.places)
        if key not in self.addresses:
            self.addresses[key] = address = c_uint64()
            if scratch_index < 0:
                self.updates.append((address, self.places[place.buffer], place.offset))
            elif self.scratch is None:
                self.updates.append((address, len(self.places), self.scratch_offsets[scratch_index] + place.offset))
            else:
                address.value = self.scratch.data_ptr() + self.scratch_offsets[scratch_index] + place.offset
        return self.addresses[key]

    def tensor_map(self, view: TensorMap) -> Any:
        if view not in self.tensor_maps:
            memory, rank = ctypes.create_string_buffer(192), len(view.axes)
            self.tensor_maps[view] = aligned = (ctypes.c_char * 128).from_buffer(memory, -ctypes.addressof(memory) % 64)
            kind = MAP_TYPE_BY_BYTES[ELEMENT_BYTES[view.base.element]]
            sizes = (c_uint64 * rank)(*(axis.size for axis in view.axes))
            strides = (c_uint64 * rank)(*(axis.stride for axis in view.axes[1:]))
            box, steps = (c_uint * rank)(*(axis.box for axis in view.axes)), (c_uint * rank)(*[1] * rank)
            modes = NO_INTERLEAVE, (view.swizzle // 32).bit_length(), PROMOTE_128_BYTES, FILL_WITH_ZEROS
            arguments = (aligned, kind, rank, self.address(view.base), sizes, strides, box, steps, *modes)
            if self.scratch is not None and view.base.buffer >= len(self.places):
                check(library("cuda").cuTensorMapEncodeTiled(*arguments))  # its address never changes
            else:
                self.calls.append((library("cuda").cuTensorMapEncodeTiled, arguments))
        return self.tensor_maps[view]

    def argument(self, value: Any, element: Element) -> Any:
        if isinstance(value, TensorMap):
            return self.tensor_map(value)
        if isinstance(value, Scalar):  # a call brings its bits in place of an address
            return self.address(value.place)
        if isinstance(value, Place):
            return self.address(value)
        return {Element.F32: c_float, Element.F64: c_double}.get(element, c_int64)(value)

    def add_launch(self, step: Launch, kernel: Kernel, first: bool) -> None:
        attributes = []
        if math.prod(step.cluster) > 1:
            attributes.append(struct.pack("q3I52x", CLUSTER_SHAPE, *step.cluster))
        if step.cooperative:
            attributes.append(struct.pack("qi60x", COOPERATIVE_LAUNCH, 1))
        if step.dependent and kernel.waits_for_previous_step and not first:  # a first step waits for the caller's work
            attributes.append(struct.pack("qi60x", DEPENDENT_LAUNCH, 1))
        config = LaunchConfig(step.grid, step.block, step.shared_bytes, None, b"".join(attributes), len(attributes))
        values = [self.argument(x, element) for x, (_, element) in zip(step.arguments, kernel.parameters, strict=True)]
        pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
        self.configs.append(config)
        self.values += values
        self.calls.append((library("cuda").cuLaunchKernelEx, (byref(config), kernel.function, pointers, None)))

    def add_gemm(self, step: Gemm) -> None:
        alpha, beta = (
            byref((c_double if step.compute == Compute.F64 else c_float)(x)) for x in (step.alpha, step.beta)
        )
        a, b, c = (
            (self.address(data), BLAS_TYPES[data.element], strides.row, c_int64(strides.batch))
            for data, strides in (step.a, step.b, step.c)
        )
        # cuBLAS is column-major, where the same memory holds c' = b' a'.
        sizes = (int(step.b.strides.transposed), int(step.a.strides.transposed), step.n, step.m, step.k)
        method = (step.batch, BLAS_COMPUTE_TYPES[step.compute], BLAS_DEFAULT_ALGORITHM)
        arguments = (self.blas, *sizes, alpha, *b, *a, beta, *c, *method)
        self.calls.append((library("cublas").cublasGemmStridedBatchedEx, arguments))
