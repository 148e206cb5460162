"""Times every call of an nn.Module with PyTorch's profiler, and sorts the calls by what one problem could serve."""

import contextlib
import statistics
import threading
from collections.abc import Iterator
from typing import Any

import torch
from torch.profiler import ProfilerActivity, profile, record_function

from .call import Call
from .example import Example
from .trace import PLAIN_ARGUMENTS, map_leaves, tensors_in

MOST_CALLS = 10_000
LABEL, OWN_WORK = "hone module ", "hone's own work"


class EnoughCalls(BaseException):
    """Ends the program, past its `except Exception`."""


class Variant:
    """The calls of a group at one shape."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.times: list[float] = []
        self.outer: list[frozenset[Group]] = []  # for each call, the groups that it is inside

    def median(self) -> float:
        """A first call also sets things up."""
        return max(statistics.median_low(self.times), 1e-3)


class Group:
    """Modules of one class and configuration, with arguments that differ only in their sizes."""

    def __init__(self, module: torch.nn.Module, is_autocast: bool) -> None:
        self.is_autocast, self.training = is_autocast, module.training
        self.variants: dict[Any, Variant] = {}
        self.instances: dict[torch.nn.Module, torch.nn.Module] = {}  # with the outermost module around each

    def longest(self) -> list[Variant]:
        timed = (variant for variant in self.variants.values() if variant.times)
        return sorted(timed, key=lambda variant: -variant.median() * len(variant.times))

    def calls(self) -> int:
        return sum(len(variant.times) for variant in self.longest())

    def time(self, outside: list["Group"]) -> float:
        """In µs, of the calls that are inside none of those groups."""
        return sum(x.median() * sum(outer.isdisjoint(outside) for outer in x.outer) for x in self.longest())

    def is_inside(self, other: "Group") -> bool:
        return any(other in outer for variant in self.longest() for outer in variant.outer)

    def names(self) -> list[str]:
        paths = {module: name for root in set(self.instances.values()) for name, module in root.named_modules()}
        return [paths.get(module) or type(module).__name__ for module in self.instances]

    def is_named(self, names: list[str]) -> bool:
        return bool(names) and not {type(next(iter(self.instances))).__name__, *self.names()}.isdisjoint(names)

    def restore_mode(self) -> None:
        """The program may have changed it since these calls."""
        for module in self.instances:
            if module.training != self.training:
                module.train(self.training)


def kind_of(leaf: Any) -> Any:
    if isinstance(leaf, torch.Tensor):
        return leaf.dtype, leaf.dim()
    return leaf if isinstance(leaf, PLAIN_ARGUMENTS) and type(leaf) is not float else type(leaf)


class Recorder:
    def __init__(self) -> None:
        self.groups: dict[Any, Group] = {}
        self.descriptions: dict[torch.nn.Module, str] = {}
        self.calls: list[tuple[Variant, frozenset[Group]]] = []
        self.stack: list[tuple[torch.nn.Module, Group]] = []
        self.device, self.is_cut, self.has_gradients = torch.device("cpu"), False, False
        activities = [ProfilerActivity.CPU] + [ProfilerActivity.CUDA] * torch.cuda.is_available()
        self.profiler = profile(activities=activities, acc_events=True)

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """It wraps the call itself, since PyTorch's global hooks do not see arguments that are given by name."""
        plain_call = torch.nn.Module._call_impl

        def recorded_call(module: torch.nn.Module, /, *args: Any, **kwargs: Any) -> Any:
            if threading.current_thread() is not threading.main_thread():
                return plain_call(module, *args, **kwargs)
            self.enter(module, args, kwargs)
            try:
                with record_function(f"{LABEL}{len(self.calls) - 1}"):
                    return plain_call(module, *args, **kwargs)
            finally:
                self.stack.pop()

        torch.nn.Module._call_impl = recorded_call
        try:
            yield
        finally:
            torch.nn.Module._call_impl = plain_call
            if self.calls:
                self.profiler.stop()

    def enter(self, module: torch.nn.Module, args: Any, kwargs: Any) -> None:
        if len(self.calls) >= MOST_CALLS and not self.stack:
            self.is_cut = True
            raise EnoughCalls
        if not self.calls:
            self.profiler.start()
        with record_function(OWN_WORK):
            group, variant = self.classify(module, args, kwargs)
        group.instances.setdefault(module, self.stack[0][0] if self.stack else module)
        self.calls.append((variant, frozenset(outer for _, outer in self.stack)))
        self.stack.append((module, group))

    def classify(self, module: torch.nn.Module, args: Any, kwargs: Any) -> tuple[Group, Variant]:
        tensors, is_autocast = tensors_in((args, kwargs)), torch.is_autocast_enabled("cuda")
        self.device = next((x.device for x in tensors if x.is_cuda), self.device)
        self.has_gradients |= torch.is_grad_enabled() and any(x.requires_grad for x in tensors)
        if module not in self.descriptions:
            self.descriptions[module] = repr(module) + repr([(x.shape, x.dtype) for x in module.parameters()])
        kinds = repr(map_leaves((args, kwargs), kind_of))
        key = type(module), self.descriptions[module], module.training, is_autocast, kinds
        group = self.groups.setdefault(key, Group(module, is_autocast))
        if (sizes := tuple(x.shape for x in tensors)) not in group.variants:
            examples = map_leaves((args, kwargs), lambda x: Example.of(x) if isinstance(x, torch.Tensor) else x)
            group.variants[sizes] = Variant(Call(module, *examples))
        return group, group.variants[sizes]

    def time_of(self, event: Any) -> float:
        """On a GPU that of its kernels, and otherwise that of PyTorch's operators."""
        if event.name == OWN_WORK:
            return 0
        own = (
            sum(kernel.duration for kernel in event.kernels)
            if self.device.type == "cuda"
            else event.self_cpu_time_total
        )
        return float((0 if event.is_user_annotation else own) + sum(map(self.time_of, event.cpu_children)))

    def timed_groups(self) -> list[Group]:
        """The longest first."""
        for event in self.profiler.events():
            if event.name.startswith(LABEL) and event.device_type == torch.autograd.DeviceType.CPU:
                variant, outer = self.calls[int(event.name.removeprefix(LABEL))]
                variant.times.append(self.time_of(event))
                variant.outer.append(outer)
        return sorted((group for group in self.groups.values() if group.calls()), key=lambda group: -group.time([]))

    def total_time(self) -> float:
        return sum(group.time(list(self.groups.values())) for group in self.groups.values())
