"""Chooses a route for each shape, and keeps its plan for all threads."""

import contextlib
import threading
import warnings
from typing import NamedTuple

from .checks import check_plan, limit_of
from .compiler import CORES, Compiler
from .contract import Contract
from .cuda import Kernel, Unfit, card_of, current_device
from .nvrtc import PLAN_ENTRY, Route
from .plan import Plan

PLANS_KEPT = 4096


class CheckedPlan(NamedTuple):
    plan: Plan
    kernels: dict[str, Kernel]


class Router:
    def __init__(self, contract: Contract, routes: list[Route], pinned: list[list[int]], compiler: Compiler) -> None:
        self.contract, self.routes, self.pinned, self.compiler = contract, routes, pinned, compiler
        self.plans: dict[tuple[int, ...], CheckedPlan] = {}
        self.lock = threading.Lock()

    def key(self, values: dict[str, int]) -> tuple[int, ...]:
        return (current_device(), *(values[dim] for dim in self.contract.dims))

    def knows(self, values: dict[str, int]) -> bool:
        return self.key(values) in self.plans

    def plan_for(self, values: dict[str, int]) -> CheckedPlan:
        """For a shape that it does not know, this compiles and waits for the GPU."""
        if found := self.plans.get(key := self.key(values)):
            return found
        with self.lock:
            if key not in self.plans:
                self.plans[key] = self.choose(values)
            if len(self.plans) > PLANS_KEPT:
                del self.plans[next(iter(self.plans))]
            return self.plans[key]

    def choose(self, values: dict[str, int]) -> CheckedPlan:
        shape = [values[dim] for dim in self.contract.dims]
        limits = [limit_of(tensor, values) for tensor in self.contract.tensors]
        for route in self.nearest_first(shape):
            label = f"the kernel for {route.shape or 'any shape'}"
            try:
                if (plan := self.compiler.plan(route, shape)) is None:
                    continue
                self.compile_ahead(self.compiler.passes([(route, plan.kernels())]))
                kernels = self.compiler.kernels(route, plan.kernels())
                check_plan(plan, kernels, limits, card_of(current_device()))
            except Unfit as reason:
                warnings.warn(f"passing over {label}: {reason}", stacklevel=2)
                continue
            for line in sorted({line for kernel in kernels.values() for line in kernel.warnings}):
                warnings.warn(f"{label} may be slower than when it was measured: {line}", stacklevel=2)
            return CheckedPlan(plan, kernels)
        raise ValueError(f"no kernel runs the shape {shape} on this card")

    def compile_ahead(self, needed: list[tuple[Route, list[str]]]) -> None:
        """A caller with one shape waits only for its kernels. One who has a second will likely bring more, so then the
        idle cores compile what the other routes need. Nothing goes on compiling while a kernel is being timed."""
        if not 0 < len(needed) < CORES or not self.plans:
            return
        shapes = [route.shape for route in self.routes if route.shape]
        firsts = [self.nearest_first(shape)[0] for shape in shapes]
        self.compiler.build(self.compiler.passes((route, {PLAN_ENTRY}) for route in firsts))
        wanted = []
        for shape in shapes:
            for route in self.nearest_first(shape):
                with contextlib.suppress(Unfit):
                    if plan := self.compiler.plan(route, shape):
                        wanted.append((route, plan.kernels()))
                        break
        passes = self.compiler.passes([*((route, set(names)) for route, names in needed), *wanted])
        self.compiler.build(passes[:CORES])

    def nearest_first(self, shape: list[int]) -> list[Route]:
        routes = sorted(self.routes, key=lambda route: self.contract.distance(route.shape, shape))
        return routes[:1] if shape in self.pinned else routes  # a kernel that is being measured has no stand-in
