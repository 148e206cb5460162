"""A problem's tensors, and how their sizes follow from its shape and back."""

import bisect
import math
import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

import torch

MOST_INT = (1 << 31) - 1
ALIGNMENT = 256  # of every buffer that a kernel was judged on


class Size(NamedTuple):
    formula: str
    value: Callable[[dict[str, int]], int | Fraction]  # of the shape's dimensions, by name

    def names(self) -> list[str]:
        return re.findall(r"[A-Za-z_]\w*", self.formula)

    def at(self, values: dict[str, int]) -> int:
        """The symbolic sizes of torch.compile stay symbolic, unless the formula has fractions."""
        if re.search(r"[/.]", self.formula):
            values = {dim: int(values[dim]) for dim in self.names() if dim in values}
        try:
            size = self.value(values)
        except ZeroDivisionError:
            raise ValueError(f"the size {self.formula} divides by zero at {values}") from None
        if size < 0 or (isinstance(size, Fraction) and size.denominator != 1):
            raise ValueError(f"the size {self.formula} would be {size} at {values}")
        return int(size) if isinstance(size, Fraction) else size

    def solve(self, dim: str, length: int, values: dict[str, int]) -> int | None:
        """The one value of a dimension that gives this length. The size only rises with it, or only falls."""
        if self.formula == dim:
            return length
        length, values = int(length), {name: int(values[name]) for name in self.names() if name in values}

        def excess(value: int) -> int | Fraction:
            return self.value(values | {dim: value}) - length

        try:
            slope, candidates = excess(2) - excess(1), range(1, 1 << 62)
            least = 1 + bisect.bisect_left(candidates, True, key=lambda value: excess(value) * slope >= 0)
            return next((value for value in (least, 0) if slope != 0 and excess(value) == 0), None)
        except ZeroDivisionError:
            return None


class Tensor(NamedTuple):
    name: str
    dtype: torch.dtype
    element_bytes: int
    dims: list[Size]
    kind: Literal["input", "scalar", "inout", "given output", "new output", "updated"]  # an inout is also "updated"

    def is_input(self) -> bool:
        return self.kind in ("input", "scalar", "inout")

    def is_written(self) -> bool:
        return self.kind in ("inout", "given output")

    def size(self, values: dict[str, int]) -> tuple[int, ...]:
        return tuple(dim.at(values) for dim in self.dims)


class Contract(NamedTuple):
    dims: list[str]
    batch_dim: str
    choices: dict[str, list[int]]
    least: dict[str, int]
    tensors: list[Tensor]  # the inputs, then the outputs
    inferences: list[tuple[str, int, int]]  # a dimension, and the input and axis from which it follows

    def given(self) -> list[Tensor]:
        return [tensor for tensor in self.tensors if tensor.kind not in ("new output", "updated")]

    def read_shape(
        self, sizes: Sequence[Sequence[int]], dtypes: Sequence[torch.dtype], arguments: dict[str, int]
    ) -> dict[str, int]:
        """Every dimension, from the sizes and types of the given tensors. Raises ValueError if they fit no shape."""
        given, values = self.given(), dict(arguments)

        def mismatch(i: int, detail: str = "") -> ValueError:
            return ValueError(
                f"{given[i].name} must hold {given[i].dtype} and have the shape "
                f"{' x '.join(dim.formula for dim in given[i].dims)}, "
                f"but holds {dtypes[i]} and has the shape {list(sizes[i])}{detail}"
            )

        for i, tensor in enumerate(given):
            if dtypes[i] != tensor.dtype or len(sizes[i]) != len(tensor.dims):
                raise mismatch(i)
        for dim, i, axis in self.inferences:
            if (value := given[i].dims[axis].solve(dim, sizes[i][axis], values)) is None:
                raise mismatch(i, f", which fits no single {dim}")
            values[dim] = value
        for dim, value in values.items():
            if dim in self.choices and value not in self.choices[dim]:
                raise ValueError(f"{dim} must be one of {self.choices[dim]}, not {value}")
            if dim in self.least and value < self.least[dim]:
                raise ValueError(f"{dim} must be at least {self.least[dim]}, not {value}")
            if not 0 <= value <= MOST_INT:
                raise ValueError(f"{dim} is {value}, and a plan takes dimensions from 0 to {MOST_INT}")
        for i, tensor in enumerate(given):
            if tuple(sizes[i]) != tensor.size(values):
                raise mismatch(i)
        return values

    def has_work(self, values: dict[str, int]) -> bool:
        """False if the outputs are empty. No kernel was judged where only something else is, so that is refused."""
        empty = [tensor.name for tensor in self.tensors if 0 in tensor.size(values)]
        if all(tensor.name in empty for tensor in self.tensors if not tensor.is_input()):
            return False
        zero = [dim for dim in self.dims if values[dim] == 0 and dim not in self.choices]
        if empty or zero:
            raise ValueError(f"no kernel runs the shape {values}, where {(empty + zero)[0]} is empty")
        return True

    def distance(self, served: list[int] | None, shape: list[int]) -> float:
        """The batch counts only between shapes that are otherwise alike."""
        if served is None:
            return math.inf
        weights = [1e-3 if dim == self.batch_dim else 1 for dim in self.dims]
        ratios = (max(a, 0.5) / max(b, 0.5) for a, b in zip(served, shape, strict=True))
        return sum(weight * abs(math.log(ratio)) for weight, ratio in zip(weights, ratios, strict=True))
