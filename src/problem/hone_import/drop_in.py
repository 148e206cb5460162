"""Lets a module run hone's kernels in the place of its own forward(), with its own weights."""

import contextlib
import functools
import inspect
import operator
import sys
import threading
import types
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from .trace import PLAIN_ARGUMENTS, Tracer, leaves_of_call, map_leaves, tensors_in

CALLS_KEPT = 256


class ModuleKernels(NamedTuple):
    """What an export has for one problem. Each function takes the problem's inputs."""

    class_name: str
    paths: list[str]  # where a call has each input
    written: list[int]  # the inputs that change
    scalars: list[int]  # those that are floats; without any, a call's floats are constants
    has_backward: bool  # whether `run` has kernels for its gradient
    shape_of: Callable[[list[Any]], dict[str, int] | None]  # nothing if no kernel takes them
    reference: Callable[[], Callable[..., Any]]
    run: Callable[..., Any]

    def solve_in_pytorch(self, values: dict[str, int], inputs: Sequence[Any]) -> Any:
        function = self.reference()
        return function(*inputs, *(values[dim] for dim in list(inspect.signature(function).parameters)[len(inputs) :]))


class ServedCall(NamedTuple):
    kernels: ModuleKernels
    values: dict[str, int]
    places: list[int]  # of the inputs, among the arguments' leaves and the weights
    result: Any  # with a blank for each tensor
    has_gradient: bool  # whether the reference has that of the module


class Tracing(threading.local):
    is_on = False  # the modules inside one that is being traced must show their own code


TRACING = Tracing()


class LateGradient(torch.autograd.Function):  # type: ignore[misc]
    """For a caller who has left gradients on. One who does ask for them is better off without the kernels."""

    @staticmethod
    def forward(ctx: Any, drop_in: "DropIn", call: ServedCall, *inputs: Any) -> Any:
        kept = [x.clone() if i in call.kernels.written else x for i, x in enumerate(inputs)]
        ctx.drop_in, ctx.call, ctx.numbers = drop_in, call, [... if torch.is_tensor(x) else x for x in inputs]
        ctx.save_for_backward(*tensors_in(kept))
        return call.kernels.run(*inputs)

    @staticmethod
    def backward(ctx: Any, *grads: torch.Tensor) -> Any:
        ctx.drop_in.is_trained, goes_on, saved = True, torch.is_grad_enabled(), iter(ctx.saved_tensors)
        needed = ctx.needs_input_grad[2:]
        with torch.enable_grad():
            inputs = [next(saved).clone() if x is ... else x for x in ctx.numbers]
            outputs = tensors_in(ctx.call.kernels.solve_in_pytorch(ctx.call.values, inputs))
        pairs = [(x, grad) for x, grad in zip(outputs, grads, strict=True) if x.requires_grad]
        sources, seeds = zip(*pairs, strict=True)
        wanted = [x for x, is_needed in zip(inputs, needed, strict=True) if is_needed]
        found = iter(torch.autograd.grad(sources, wanted, seeds, create_graph=goes_on, allow_unused=True))
        return None, None, *(next(found) if is_needed else None for is_needed in needed)


def gather_state(module: torch.nn.Module, state: list[Any]) -> bool:
    """Adds all that forward() may depend on. False if a module inside has hooks, which the kernels would skip."""
    state += [*vars(module).values(), *module._parameters.values(), *module._buffers.values()]
    for child in module._modules.values():
        state.append(child)
        if child is None:
            continue
        hooks = child._forward_hooks or child._forward_pre_hooks or child._backward_hooks or child._backward_pre_hooks
        if hooks or not gather_state(child, state):
            return False
    return True


def is_observed() -> bool:
    """By something that must see PyTorch's own operators."""
    return bool(
        TRACING.is_on
        or any(type(mode).__name__ != "DeviceContext" for mode in torch.overrides._get_current_function_mode_stack())
        or torch.nn.modules.module._global_forward_hooks
        or torch.nn.modules.module._global_forward_pre_hooks
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or torch.autograd.forward_ad._current_level >= 0
        or torch.is_autocast_enabled("cuda")
        or torch.jit.is_tracing()
    )


def laid_out(x: torch.Tensor, blank: torch.Tensor) -> torch.Tensor:
    """The caller may count on the strides of the module's own result."""
    return x if blank.is_contiguous() else torch.empty_like(blank, device=x.device).copy_(x)


def key_part(leaf: Any, has_scalars: bool) -> Any:
    """Nothing for what a kernel cannot take."""
    kind = type(leaf)
    if kind is torch.Tensor or kind is torch.nn.Parameter:
        is_dense = leaf.layout is torch.strided and not leaf.is_nested
        return (leaf.shape, leaf.dtype, leaf.device, leaf.is_contiguous()) if is_dense else None
    if kind is float and has_scalars:
        return kind
    return (kind, leaf) if kind in PLAIN_ARGUMENTS else None


class DropIn:
    """Stands in a module's attribute `forward`. `kernel_calls` counts the calls that kernels have served.

    The first call at each shape runs the module's own code and traces it. Only if the trace equals that of a problem's
    reference do later calls run that problem's kernels.
    """

    def __init__(self, module: torch.nn.Module, candidates: list[ModuleKernels]) -> None:
        self.module, self.candidates = module, candidates
        self.__wrapped__: Callable[..., Any] = module.forward
        self.weight_paths = sorted({path for each in candidates for path in each.paths if path.startswith("self.")})
        self.has_scalars = all(each.scalars for each in candidates)
        self.state: list[Any] = []
        self.weights: list[Any] = []
        self.calls: dict[Any, ServedCall | None] = {}
        self.kernel_calls, self.is_trained = 0, False

    def __reduce__(self) -> Any:
        """A copy of the module, or one that is loaded from a file, has its own forward() back."""
        return functools.partial, (type(self.module).forward, self.module)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        state: list[Any] = []
        if torch.compiler.is_compiling() or is_observed() or not gather_state(self.module, state):
            return self.__wrapped__(*args, **kwargs)
        if len(state) != len(self.state) or any(map(operator.is_not, state, self.state)):
            self.weights = [find_weight(self.module, path) for path in self.weight_paths]
            self.state, self.calls = state, {}
        leaves: list[Any] = []
        layout = map_leaves((args, kwargs), leaves.append)
        leaves += self.weights
        key = (repr(layout), torch.is_grad_enabled(), *[key_part(leaf, self.has_scalars) for leaf in leaves])
        if None in key:
            return self.__wrapped__(*args, **kwargs)
        if key not in self.calls:
            return self.first_call(key, args, kwargs, leaves)
        if (call := self.calls[key]) is None or (outputs := self.run(call, leaves)) is None:
            return self.__wrapped__(*args, **kwargs)
        self.kernel_calls += 1
        fresh = iter(outputs if isinstance(outputs, tuple) else [outputs])
        return map_leaves(call.result, lambda x: laid_out(next(fresh), x) if isinstance(x, torch.Tensor) else x)

    def run(self, call: ServedCall, leaves: list[Any]) -> Any:
        kernels, inputs = call.kernels, [leaves[place] for place in call.places]
        if not all(inputs[i].is_contiguous() for i in kernels.written):
            return None
        inputs = [x.contiguous() if isinstance(x, torch.Tensor) else x for x in inputs]
        if not (torch.is_grad_enabled() and any(getattr(x, "requires_grad", False) for x in inputs)):
            return kernels.run(*inputs)
        if not call.has_gradient or any(not kernels.paths[i].startswith("self.") for i in kernels.written):
            return None
        if kernels.has_backward:
            return kernels.run(*inputs)
        return None if self.is_trained else LateGradient.apply(self, call, *inputs)

    def first_call(self, key: Any, args: Any, kwargs: Any, leaves: list[Any]) -> Any:
        if len(self.calls) >= CALLS_KEPT:
            del self.calls[next(iter(self.calls))]
        numbers = iter(range(len(leaves)))
        numbered = map_leaves((args, kwargs), lambda _: next(numbers))
        places = leaves_of_call(self.__wrapped__, *numbered) | dict(zip(self.weight_paths, numbers, strict=True))
        ids = [id(leaf) for leaf in leaves]  # a tensor that is given twice needs two names
        leaves = [x.view_as(x) if torch.is_tensor(x) and id(x) in ids[i + 1 :] else x for i, x in enumerate(leaves)]
        args, kwargs = map_leaves(numbered, leaves.__getitem__)
        tracer = Tracer({f"x{i}": leaf for i, leaf in enumerate(leaves)})
        TRACING.is_on = True
        try:
            result = tracer.run(self.__wrapped__, *args, **kwargs)
        finally:
            TRACING.is_on = False
        shell = map_leaves(result, lambda x: torch.empty_like(x, device="meta") if isinstance(x, torch.Tensor) else x)
        self.calls[key] = None
        for kernels in self.candidates if len({x.device for x in tensors_in([leaves, result])}) == 1 else []:
            own_places = [places.get(path, -1) for path in kernels.paths]
            inputs = [leaves[place] for place in own_places]
            if -1 in own_places or [i for i, x in enumerate(inputs) if not torch.is_tensor(x)] != kernels.scalars:
                continue
            if (values := kernels.shape_of(inputs)) is None:
                continue
            if trace_reference(kernels, values, leaves, own_places) == tracer.lines:
                self.calls[key] = ServedCall(kernels, values, own_places, shell, tracer.has_autograd)
        return result


@functools.cache
def names_in(source: str, file: str) -> dict[str, Any]:
    """For a Python file that an export carries as a string."""
    module = sys.modules[f"hone_{id(source)}"] = types.ModuleType(f"hone_{id(source)}")
    module.__file__ = file
    exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    return vars(module)


def find_weight(module: torch.nn.Module, path: str) -> Any:
    return functools.reduce(lambda owner, name: getattr(owner, name, None), path.split(".")[1:], module)


def trace_reference(kernels: ModuleKernels, values: dict[str, int], leaves: list[Any], places: list[int]) -> list[str]:
    blanks = [torch.empty(x.shape, dtype=x.dtype, device="meta") if torch.is_tensor(x) else x for x in leaves]
    tracer = Tracer({f"x{i}": blank for i, blank in enumerate(blanks)})
    kernels.reference()  # it loads outside the trace
    with contextlib.suppress(RuntimeError, IndexError, ValueError):  # the lines then stop short, and equal no others
        tracer.run(kernels.solve_in_pytorch, values, [blanks[place] for place in places])
    return tracer.lines


def patch_modules(model: torch.nn.Module, every: list[ModuleKernels]) -> dict[str, DropIn]:
    patched = {}
    for name, module in model.named_modules():
        names = [kind.__name__ for kind in type(module).__mro__ if getattr(kind, "forward", 0) is type(module).forward]
        candidates = [
            kernels
            for kernels in every
            if kernels.class_name in names
            and all(find_weight(module, path) is not None for path in kernels.paths if path.startswith("self."))
        ]
        if candidates:
            patched[name] = module.forward = DropIn(module, candidates)
    if not patched:
        warnings.warn(f"the model has no {' or '.join(sorted({each.class_name for each in every}))}", stacklevel=3)
    return patched
