"""The checks that hone's judge makes of a plan. They run here too, since a call may bring a shape that it never saw."""

import math
from typing import Any, NamedTuple

from .contract import MOST_INT, Tensor
from .cuda import Card, Kernel, Unfit, require, resident_blocks
from .plan import Gemm, Launch, Operand, Plan, Scalar, TensorMap
from .plan_format import ELEMENT_BYTES, ELEMENT_TYPES, Compute, Element, ParameterKind, Place

INTEGER_RANGES = {
    Element.I8: range(-(1 << 7), 1 << 7),
    Element.U8: range(1 << 8),
    Element.I16: range(-(1 << 15), 1 << 15),
    Element.U16: range(1 << 16),
    Element.I32: range(-(1 << 31), 1 << 31),
    Element.U32: range(1 << 32),
    Element.I64: range(-(1 << 63), 1 << 63),
    Element.U64: range(-(1 << 63), 1 << 63),  # a word holds its bits
    Element.BOOLEAN: range(2),
}


class BufferLimit(NamedTuple):
    size: int  # in bytes
    read_only: bool
    scalar: str = ""  # PyTorch's name of the type, if it is a scalar and not memory


def limit_of(tensor: Tensor, values: dict[str, int]) -> BufferLimit:
    size = math.prod(tensor.size(values)) * tensor.element_bytes
    return BufferLimit(size, tensor.is_input(), str(tensor.dtype) if tensor.kind == "scalar" else "")


def check_plan(plan: Plan, kernels: dict[str, Kernel], tensors: list[BufferLimit], card: Card) -> None:
    """Raises an Unfit that names the step."""
    require(2 * sum(plan.scratch_bytes) <= card.memory_bytes, "the scratch is over half of the card's memory")
    checker = StepChecker([*tensors, *(BufferLimit(size, False) for size in plan.scratch_bytes)], card)
    for number, step in enumerate(plan.steps, 1):
        try:
            if isinstance(step, Launch):
                checker.launch(step, kernels[step.kernel])
            else:
                checker.gemm(step)
        except Unfit as reason:
            raise Unfit(f"step {number}, {step.kernel if isinstance(step, Launch) else 'gemm'}: {reason}") from None


class StepChecker(NamedTuple):
    buffers: list[BufferLimit]
    card: Card

    def launch(self, step: Launch, kernel: Kernel) -> None:
        self.extent("grid", step.grid, (MOST_INT, 65535, 65535), math.inf)
        self.extent("block", step.block, (1024, 1024, 64), kernel.most_threads)
        self.extent("cluster", step.cluster, (16, 16, 16), 16 if self.card.capability >= 90 else 1)
        require(all(a % b == 0 for a, b in zip(step.grid, step.cluster, strict=True)), "the grid cuts a cluster")
        require(0 <= step.shared_bytes <= kernel.most_shared_bytes, "it needs more shared memory than the card has")
        if step.cooperative:
            require(math.prod(step.cluster) == 1, "a cooperative launch cannot have clusters")
            most = resident_blocks(kernel, math.prod(step.block), step.shared_bytes) * self.card.multiprocessors
            require(math.prod(step.grid) <= most, f"only {most} blocks of the cooperative grid can be resident")
        require(len(step.arguments) == len(kernel.parameters), f"the kernel takes {len(kernel.parameters)} arguments")
        for number, (value, (kind, element)) in enumerate(zip(step.arguments, kernel.parameters, strict=True), 1):
            self.argument(f"argument {number}", value, kind, element)

    def extent(self, what: str, sizes: tuple[int, ...], limits: tuple[int, ...], most: float) -> None:
        within = all(1 <= size <= limit for size, limit in zip(sizes, limits, strict=True))
        require(within and math.prod(sizes) <= most, f"the {what} {sizes} is outside what the kernel and card allow")

    def argument(self, what: str, value: Any, kind: ParameterKind, element: Element) -> None:
        if isinstance(value, TensorMap):
            require(kind == ParameterKind.TENSOR_MAP, f"{what} is a view, but the parameter is not a TensorMap")
            self.tensor_map(what, value)
        elif isinstance(value, Scalar):
            given = value.place
            held = self.buffers[given.buffer].scalar if given.buffer < len(self.buffers) else ""
            require(held == ELEMENT_TYPES[given.element] and given.offset == 0, f"{what} is not a scalar")
            require(kind == ParameterKind.SCALAR and element == given.element, f"{what} is not of its parameter's type")
        elif isinstance(value, Place):
            takes_it = kind == ParameterKind.CONST_POINTER or (kind == ParameterKind.POINTER and not value.read_only)
            require(takes_it and element in (value.element, Element.OTHER), f"{what} is not of its parameter's type")
            self.place(what, value, 0)
        else:
            integer = isinstance(value, int) and value in INTEGER_RANGES.get(element, ())
            fits = kind == ParameterKind.SCALAR and (integer or element in (Element.F32, Element.F64))
            require(fits, f"{what} is {value}, which does not fit its parameter")

    def place(self, what: str, place: Place, used_bytes: int) -> None:
        is_memory = place.buffer < len(self.buffers) and not self.buffers[place.buffer].scalar
        require(is_memory, f"{what} is not a buffer of this plan")
        end, size = place.offset + used_bytes, self.buffers[place.buffer].size
        require(place.offset >= 0 and end <= size, f"{what} spans bytes {place.offset} to {end} of a buffer of {size}")
        require(place.offset % ELEMENT_BYTES[place.element] == 0, f"{what} is not aligned to its elements")

    def tensor_map(self, what: str, view: TensorMap) -> None:
        require(self.card.capability >= 90, "tensor maps need compute capability 9.0")
        (inner, *outer), width = view.axes, ELEMENT_BYTES[view.base.element]
        in_range = all(1 <= axis.size <= 1 << 32 and 1 <= axis.box <= 256 for axis in view.axes)
        require(in_range, f"{what} has a size or a box out of range")
        distances = (view.base.offset, inner.box * width, *(axis.stride for axis in outer))
        require(all(0 <= x < 1 << 40 and x % 16 == 0 for x in distances), f"{what} is not aligned to 16 bytes")
        swizzled = view.swizzle in (32, 64, 128) and inner.box * width <= view.swizzle
        require(view.swizzle == 0 or swizzled, f"{what} has a swizzle that does not suit its box")
        self.place(what, view.base, inner.size * width + sum((axis.size - 1) * axis.stride for axis in outer))

    def gemm(self, step: Gemm) -> None:
        sizes = (step.m, step.n, step.k, step.batch)
        require(all(size >= 1 for size in sizes), f"m, n, k and batch are {sizes}, not positive")
        given, made = step.a.data.element, step.c.data.element
        if step.compute == Compute.F64:
            supported = given == made == Element.F64
        else:
            supported = given in (Element.F32, Element.F16, Element.BF16) and made in (given, Element.F32)
        require(supported and step.b.data.element == given, "the types are not those of a product of this compute type")
        require(not step.c.strides.transposed, "c cannot be transposed")
        self.operand("a", step.a, step.m, step.k, step.batch)
        self.operand("b", step.b, step.k, step.n, step.batch)
        self.operand("c", step.c, step.m, step.n, step.batch)
        require(not self.buffers[step.c.data.buffer].read_only, "c is an input, which must stay unchanged")

    def operand(self, what: str, operand: Operand, rows: int, columns: int, batch: int) -> None:
        data, strides = operand
        if strides.transposed:
            rows, columns = columns, rows
        spaced = columns <= strides.row <= MOST_INT and strides.batch >= 0
        require(spaced, f"{what} has rows of {columns} elements, {strides.row} apart")
        used = (batch - 1) * strides.batch + (rows - 1) * strides.row + columns
        self.place(what, data, used * ELEMENT_BYTES[data.element])
