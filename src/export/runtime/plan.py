"""Reads the words that a plan has written, as hone/plan_format.cuh describes them."""

import re
import struct
from typing import Any, NamedTuple

from .cuda import Unfit, require
from .plan_format import (
    MOST_ARGUMENTS,
    MOST_AXES,
    MOST_KERNELS,
    MOST_NAME_BYTES,
    MOST_SCRATCH_BUFFERS,
    MOST_STEPS,
    MOST_TEMPLATE_ARGUMENTS,
    ArgumentKind,
    Axis,
    Compute,
    Element,
    GemmHead,
    Header,
    LaunchHead,
    MapHead,
    Place,
    Record,
    Status,
    Strides,
)


class TensorMap(NamedTuple):
    base: Place
    axes: tuple[Axis, ...]  # innermost first
    swizzle: int


class Scalar(NamedTuple):
    place: Place


class Launch(NamedTuple):
    kernel: str  # with its template arguments
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    cluster: tuple[int, int, int]
    shared_bytes: int
    dependent: bool
    cooperative: bool
    arguments: list[Any]  # each a Place, an int, a float, a TensorMap or a Scalar


class Operand(NamedTuple):
    data: Place
    strides: Strides


class Gemm(NamedTuple):
    """c = alpha * a * b + beta * c, where c is m by n."""

    m: int
    n: int
    k: int
    batch: int
    compute: Compute
    alpha: float
    beta: float
    a: Operand
    b: Operand
    c: Operand


class Plan(NamedTuple):
    scratch_bytes: list[int]
    steps: list[Launch | Gemm]

    def kernels(self) -> set[str]:
        return {step.kernel for step in self.steps if isinstance(step, Launch)}


class PlanDecoder:
    def __init__(self, words: list[int]) -> None:
        self.words, self.position = words, 0

    def plan(self) -> Plan | None:
        """None if it declines. Raises Unfit if the words are malformed or over a limit."""
        status = self.code(Status, self.group(Header).status)
        require(status != Status.OVERFLOWED, "the plan is too long")
        if status == Status.DECLINED:
            return None
        plan = Plan([], [])
        while self.position < len(self.words):
            record = self.code(Record, self.word())
            if record == Record.SCRATCH:
                plan.scratch_bytes.append(self.word())
            else:
                plan.steps.append(self.launch() if record == Record.LAUNCH else self.gemm())
            require(len(plan.steps) <= MOST_STEPS, "the plan has too many steps")
        require(all(size >= 0 for size in plan.scratch_bytes), "a scratch buffer has a negative size")
        require(len(plan.scratch_bytes) <= MOST_SCRATCH_BUFFERS, "the plan has too many scratch buffers")
        require(len(plan.kernels()) <= MOST_KERNELS, "the plan names too many kernels")
        return plan

    def take(self, count: int) -> list[int]:
        self.position += count
        require(self.position <= len(self.words), "the plan is cut short")
        return self.words[self.position - count : self.position]

    def word(self) -> int:
        return self.take(1)[0]

    def group(self, kind: Any) -> Any:
        return kind(*self.take(len(kind._fields)))

    def at_most(self, most: int, word: int) -> int:
        if not 0 <= word <= most:
            raise Unfit("the plan is damaged")
        return word

    def code(self, codes: Any, word: int) -> Any:
        return codes(self.at_most(len(codes) - 1, word))

    def flag(self, word: int) -> bool:
        return self.at_most(1, word) == 1

    def real(self, word: int) -> float:
        return float(struct.unpack("<d", struct.pack("<q", word))[0])

    def place(self) -> Place:
        place = self.group(Place)
        require(place.buffer >= 0, "a step gets a Buffer that was never set")
        return place._replace(element=self.code(Element, place.element), read_only=self.flag(place.read_only))

    def kernel(self, head: LaunchHead) -> str:
        packed = self.take((self.at_most(MOST_NAME_BYTES, head.name_bytes) + 7) // 8)
        name = struct.pack(f"<{len(packed)}q", *packed)[: head.name_bytes].decode("latin-1")
        require(re.fullmatch(r"[A-Za-z_]\w*", name.replace("::", "_"), re.ASCII), f"{name!r} is no kernel's name")
        values = self.take(self.at_most(MOST_TEMPLATE_ARGUMENTS, head.template_arguments))
        return f"{name}<{', '.join(map(str, values))}>" if values else name

    def argument(self) -> Any:
        kind = self.code(ArgumentKind, self.word())
        if kind == ArgumentKind.INTEGER:
            return self.word()
        if kind == ArgumentKind.REAL:
            return self.real(self.word())
        if kind == ArgumentKind.BUFFER:
            return self.place()
        if kind == ArgumentKind.SCALAR:
            return Scalar(self.place())
        base, head = self.place(), self.group(MapHead)
        require(1 <= head.axes <= MOST_AXES, f"a tensor map has 1 to {MOST_AXES} dimensions")
        return TensorMap(base, tuple(self.group(Axis) for _ in range(head.axes)), head.swizzle)

    def launch(self) -> Launch:
        head = self.group(LaunchHead)
        return Launch(
            kernel=self.kernel(head),
            grid=(head.grid_x, head.grid_y, head.grid_z),
            block=(head.block_x, head.block_y, head.block_z),
            cluster=(head.cluster_x, head.cluster_y, head.cluster_z),
            shared_bytes=head.shared_bytes,
            dependent=self.flag(head.dependent) and not self.flag(head.cooperative),
            cooperative=self.flag(head.cooperative),
            arguments=[self.argument() for _ in range(self.at_most(MOST_ARGUMENTS, head.arguments))],
        )

    def operand(self) -> Operand:
        data, strides = self.place(), self.group(Strides)
        return Operand(data, strides._replace(transposed=self.flag(strides.transposed)))

    def gemm(self) -> Gemm:
        head = self.group(GemmHead)
        compute, alpha, beta = self.code(Compute, head.compute), self.real(head.alpha), self.real(head.beta)
        a, b, c = (self.operand() for _ in "abc")
        return Gemm(head.m, head.n, head.k, head.batch, compute, alpha, beta, a, b, c)
