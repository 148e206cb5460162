"""Chooses a route for each shape of tensors, and keeps its schedule."""

import bisect
import contextlib
import functools
import math
import re
import threading
import warnings
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import torch

from .compiler import CORES, PLAN_ENTRY, Compiler, Route
from .cuda import Unfit
from .schedule import Schedule

SHAPES_KEPT = 16


class Tensor(NamedTuple):
    name: str
    dtype: torch.dtype
    dims: list[str]
    kind: Literal["input", "given output", "new output"]


class Solver(threading.local):
    """Each thread has schedules of its own, since a schedule holds the scratch and the addresses of a call."""

    def __init__(
        self,
        dims: list[str],
        batch_dim: str,
        choices: dict[str, list[int]],
        tensors: list[Tensor],
        routes: list[Route],
        pinned: list[list[int]],
        compiler: Compiler,
    ) -> None:
        self.dims, self.batch_dim, self.choices, self.tensors = dims, batch_dim, choices, tensors
        self.given = [tensor for tensor in tensors if tensor.kind != "new output"]
        self.new = [tensor for tensor in tensors if tensor.kind == "new output"]
        self.places = [(self.given + self.new).index(tensor) for tensor in tensors]
        self.routes, self.pinned, self.compiler = routes, pinned, compiler
        self.prepare = functools.lru_cache(SHAPES_KEPT)(self.make_schedule)

    def make_schedule(self, device: int, *key: Any) -> tuple[Any, ...]:
        """What a call needs for tensors of the sizes and types in `key`."""
        raise NotImplementedError

    def read_shape(self, sizes: Sequence[Any], dtypes: Sequence[torch.dtype], known: dict[str, int]) -> dict[str, int]:
        values = dict(known)
        pairs = [pair for x, size in zip(self.given, sizes, strict=True) for pair in zip(x.dims, size, strict=False)]
        for formula, length in sorted(pairs, key=lambda pair: pair[0] not in self.dims) * 2:
            unknown = [dim for dim in self.dims if dim not in values and re.search(rf"\b{dim}\b", formula)]
            if len(unknown) == 1:
                values[unknown[0]] = length if formula in self.dims else solve_for(unknown[0], formula, length, values)
        for tensor, size, dtype in zip(self.given, sizes, dtypes, strict=True):
            fits = len(values) == len(self.dims) and list(size) == [evaluate(dim, values) for dim in tensor.dims]
            if not fits or dtype != tensor.dtype:
                raise ValueError(
                    f"{tensor.name} must hold {tensor.dtype} and have the shape {' x '.join(tensor.dims)}, "
                    f"but holds {dtype} and has the shape {list(size)}"
                )
        for dim, allowed in self.choices.items():
            if values[dim] not in allowed:
                raise ValueError(f"{dim} must be one of {allowed}, not {values[dim]}")
        return values

    def layouts(self, values: dict[str, int]) -> list[Any]:
        layouts = []
        for tensor in self.new:
            size = tuple(evaluate(dim, values) for dim in tensor.dims)
            layouts.append((size, tuple(math.prod(size[i + 1 :]) for i in range(len(size))), tensor.dtype))
        return layouts

    def schedule_for(self, values: dict[str, int]) -> Schedule | None:
        """None if the tensors are empty."""
        if not all(values[dim] or dim in self.choices for dim in self.dims):
            return None
        shape = [values[dim] for dim in self.dims]
        torch.cuda.synchronize()  # gives a new thread its context
        for route in self.nearest_first(shape):
            try:
                if schedule := self.compiler.plan(route, shape, self.places):
                    self.compile_ahead(self.compiler.passes([(route, schedule.names())]))
                    schedule.bind(self.compiler.kernels(route, schedule.names()))
                    return schedule
            except Unfit as reason:
                warnings.warn(f"passing over the kernel for {route.shape or 'any shape'}: {reason}", stacklevel=2)
        raise ValueError(f"no kernel runs the shape {shape} on this card")

    def compile_ahead(self, needed: list[tuple[Route, list[str]]]) -> None:
        """A caller with one shape waits only for its kernels. One who has a second will likely bring more, so then the
        idle cores compile what the other routes need. Nothing goes on compiling while a kernel is being timed."""
        if not 0 < len(needed) < CORES or self.prepare.cache_info().currsize == 0:
            return
        shapes = [route.shape for route in self.routes if route.shape]
        firsts = [self.nearest_first(shape)[0] for shape in shapes]
        self.compiler.build(self.compiler.passes((route, {PLAN_ENTRY}) for route in firsts))
        wanted = []
        for shape in shapes:
            for route in self.nearest_first(shape):
                with contextlib.suppress(Unfit):
                    if schedule := self.compiler.plan(route, shape, self.places):
                        wanted.append((route, schedule.names()))
                        break
        passes = self.compiler.passes([*((route, set(names)) for route, names in needed), *wanted])
        self.compiler.build(passes[:CORES])

    def nearest_first(self, shape: list[int]) -> list[Route]:
        routes = sorted(self.routes, key=lambda route: self.distance(route.shape, shape))
        return routes[:1] if shape in self.pinned else routes  # a kernel that is being measured has no stand-in

    def distance(self, served: list[int] | None, shape: list[int]) -> float:
        """The batch counts only between shapes that are otherwise alike."""
        if served is None:
            return math.inf
        weights = [1e-3 if dim == self.batch_dim else 1 for dim in self.dims]
        ratios = (max(a, 0.5) / max(b, 0.5) for a, b in zip(served, shape, strict=True))
        return sum(weight * abs(math.log(ratio)) for weight, ratio in zip(weights, ratios, strict=True))


def evaluate(formula: str, values: dict[str, int]) -> int:
    """A sum of products and quotients of numbers and dimensions."""

    def quotient(text: str) -> float:
        first, *rest = (float(values.get(word.strip(), word)) for word in text.split("/"))
        return first / math.prod(rest)

    return math.floor(0.5 + sum(math.prod(map(quotient, term.split("*"))) for term in formula.split("+")))


def solve_for(dim: str, formula: str, length: int, values: dict[str, int]) -> int:
    """The least value of a dimension at which a formula that grows with it reaches the length."""
    return bisect.bisect_left(range(1 << 31), length, key=lambda value: evaluate(formula, values | {dim: value}))
