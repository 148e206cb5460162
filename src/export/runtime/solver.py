"""Keeps the schedules of the latest shapes."""

import functools
import math
import threading
from typing import Any

from .router import Router


class Solver(threading.local):
    """Each thread has schedules of its own, since a schedule holds the addresses of a call."""

    def __init__(self, router: Router, schedules_kept: int) -> None:
        self.router, self.contract, self.given = router, router.contract, router.contract.given()
        self.new = [tensor for tensor in self.contract.tensors if tensor.kind == "new output"]
        self.places = [[x.name for x in self.given + self.new].index(tensor.name) for tensor in self.contract.tensors]
        self.prepare = functools.lru_cache(schedules_kept)(self.make_schedule)

    def make_schedule(self, device: int, *key: Any) -> tuple[Any, ...]:
        """What a call needs for tensors of the sizes and types in `key`."""
        raise NotImplementedError

    def layouts(self, values: dict[str, int]) -> list[Any]:
        layouts = []
        for tensor in self.new:
            size = tensor.size(values)
            layouts.append((size, tuple(math.prod(size[i + 1 :]) for i in range(len(size))), tensor.dtype))
        return layouts
