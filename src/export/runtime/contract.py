"""A problem's tensors, and how their sizes follow from its shape and back."""

import bisect
import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

import torch

from .checks import MOST_INT, BufferLimit


class Size(NamedTuple):
    formula: str
    value: Callable[[dict[str, int]], int | Fraction]  # of the shape's dimensions, by name

    def at(self, values: dict[str, int]) -> int:
        try:
            size = self.value(values)
        except ZeroDivisionError:
            raise ValueError(f"the size {self.formula} divides by zero at {values}") from None
        if size < 0 or size != int(size):
            raise ValueError(f"the size {self.formula} would be {size} at {values}")
        return int(size)

    def solve(self, dim: str, length: int, values: dict[str, int]) -> int | None:
        """The one value of a dimension that gives this length. The size only rises with it, or only falls."""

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
    kind: Literal["input", "given output", "new output"]

    def size(self, values: dict[str, int]) -> tuple[int, ...]:
        return tuple(dim.at(values) for dim in self.dims)

    def limit(self, values: dict[str, int]) -> BufferLimit:
        return BufferLimit(math.prod(self.size(values)) * self.element_bytes, self.kind == "input")


class Contract(NamedTuple):
    dims: list[str]
    batch_dim: str
    choices: dict[str, list[int]]
    tensors: list[Tensor]  # the inputs, then the outputs
    inferences: list[tuple[str, int, int]]  # a dimension, and the input and axis from which it follows

    def given(self) -> list[Tensor]:
        return [tensor for tensor in self.tensors if tensor.kind != "new output"]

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
            if not 0 <= value <= MOST_INT:
                raise ValueError(f"{dim} is {value}, and a plan takes dimensions from 0 to {MOST_INT}")
        for i, tensor in enumerate(given):
            if tuple(sizes[i]) != tensor.size(values):
                raise mismatch(i)
        return values

    def has_work(self, values: dict[str, int]) -> bool:
        """False if the outputs are empty. No kernel was judged where only something else is, so that is refused."""
        empty = [tensor.name for tensor in self.tensors if 0 in tensor.size(values)]
        if all(tensor.name in empty for tensor in self.tensors if tensor.kind != "input"):
            return False
        zero = [dim for dim in self.dims if values[dim] == 0 and dim not in self.choices]
        if empty or zero:
            raise ValueError(f"no kernel runs the shape {values}, where {(empty + zero)[0]} is empty")
        return True
