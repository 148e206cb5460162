"""Writes down the PyTorch calls that some code makes, as lines of Python."""

import contextlib
import inspect
import math
import sys
from collections.abc import Callable
from typing import Any

import torch

PLAIN_ARGUMENTS = (bool, int, float, str, type(None), torch.dtype, torch.device, torch.Size)
INFIX = {"add": "+", "sub": "-", "mul": "*", "div": "/", "matmul": "@", "pow": "**", "__pow__": "**"}
REFLECTED = {"__radd__": "+", "__rsub__": "-", "__rmul__": "*", "__rdiv__": "/", "__rtruediv__": "/", "__rpow__": "**"}
CASTS = {"float": torch.float32, "double": torch.float64, "half": torch.float16, "bfloat16": torch.bfloat16}
FACTORIES = {torch.arange, torch.empty, torch.eye, torch.full, torch.linspace, torch.logspace, torch.ones, torch.zeros}
FACTORIES |= {torch.as_tensor, torch.hann_window, torch.tensor, torch.tril_indices, torch.triu_indices}
WITHOUT_RESULT = {"__setitem__", "__bool__", "__int__", "__float__", "__index__", "item", "tolist", "numpy", "__set__"}
UPDATES = {"__iadd__", "__isub__", "__imul__", "__itruediv__", "__idiv__", "__ipow__", "__iand__", "__ior__"}


def map_leaves(value: Any, function: Callable[[Any], Any]) -> Any:
    """Tuples, lists and dicts hold leaves, and anything else is one."""
    kind = type(value)
    if kind is tuple or kind is list:
        return kind([map_leaves(item, function) for item in value])
    if kind is dict:
        return {key: map_leaves(item, function) for key, item in value.items()}
    if isinstance(value, tuple) and not isinstance(value, torch.Size):  # with named fields
        return getattr(kind, "_make", kind)([map_leaves(item, function) for item in value])
    return function(value)


def tensors_in(value: Any) -> list[torch.Tensor]:
    leaves: list[Any] = []
    map_leaves(value, leaves.append)
    return [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]


def by_path(value: Any, path: str) -> dict[str, Any]:
    if not isinstance(value, tuple | list | dict) or isinstance(value, torch.Size):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {inner: leaf for key, item in items for inner, leaf in by_path(item, f"{path}.{key}").items()}


def leaves_of_call(function: Callable[..., Any], args: Any, kwargs: Any) -> dict[str, Any]:
    """By paths such as "x" or "pair.0", whether an argument is given by position or by name."""
    arguments = inspect.signature(function).bind(*args, **kwargs).arguments
    return {path: leaf for name, value in arguments.items() for path, leaf in by_path(value, name).items()}


class Tracer(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Replaying its lines gives the same lines again. Two pieces of code with equal lines compute the same."""

    def __init__(self, named: dict[str, Any]) -> None:
        super().__init__()
        self.kept = [x for x in named.values() if isinstance(x, torch.Tensor)]  # so that no id comes twice
        self.names = {id(x): name for name, x in named.items() if isinstance(x, torch.Tensor)}
        self.lines: list[str] = []
        self.results = 0
        self.has_autograd = True  # in every call, so that the lines also have the code's gradient

    def run(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        may_compile = "torch._dynamo" in sys.modules  # which is slow to import
        with torch.compiler.set_stance("force_eager") if may_compile else contextlib.nullcontext(), self:
            result = function(*args, **kwargs)
        self.record("return " + ", ".join(map(self.spell, tensors_in(result))))
        return result

    def record(self, line: str) -> None:
        self.lines.append(line)

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if function is torch.nn.functional.dropout and not (kwargs["training"] and kwargs["p"]):
            return args[0]
        result = function(*args, **kwargs)
        name = getattr(function, "__name__", "")
        if not tensors_in(result) and name not in WITHOUT_RESULT:
            return result
        self.has_autograd = self.has_autograd and torch.is_grad_enabled()
        updates = name in UPDATES or (name.endswith("_") and not name.endswith("__")) or kwargs.get("inplace")
        line = self.spell_call(function, args, kwargs)
        if tensors_in(result) and not updates and kwargs.get("out") is None:
            # A call such as contiguous() may or may not return its argument, and the lines must not depend on that.
            result = map_leaves(result, lambda x: x.view_as(x) if id(x) in self.names else x)
            line = f"{self.name_results(result)} = {line}"
        if any(torch.is_autocast_enabled(x.device.type) for x in tensors_in(args) if not x.is_meta):
            line += "  # under autocast"
        self.record(line)
        return result

    def name_results(self, result: Any) -> str:
        if isinstance(result, tuple | list):
            return f"[{', '.join(map(self.name_results, result))}]"
        if not isinstance(result, torch.Tensor):
            return "_"
        self.results += 1
        self.kept.append(result)
        return self.names.setdefault(id(result), f"t{self.results}")

    def spell_call(self, function: Any, args: Any, kwargs: dict[str, Any]) -> str:
        path = torch.overrides.resolve_name(function) or f"{getattr(function, '__module__', '')}.{function.__name__}"
        if function in FACTORIES:  # a reference has to run wherever its inputs are
            kwargs = {key: value for key, value in kwargs.items() if key != "device"} | {"device": "cuda"}
        words = [*map(self.spell, args), *(f"{key}={self.spell(value)}" for key, value in kwargs.items())]
        if not path.startswith("torch.Tensor."):
            path = "torch.ops." + path if isinstance(function, torch._ops.OpOverload) else path
            return f"{path.replace('torch.nn.functional.', 'F.')}({', '.join(words)})"
        method, is_binary = path.split(".")[2], len(args) == 2 and not kwargs
        if path.endswith(".__get__"):
            return f"{words[0]}.{method}"
        if method in ("__getitem__", "__setitem__"):
            return " = ".join([f"{words[0]}[{self.spell_index(args[1])}]", *words[2:]])
        if is_binary and method in INFIX | REFLECTED:
            left, right = (f"({word})" if " " in word or word.startswith("-") else word for word in words)
            return f"{left} {INFIX[method]} {right}" if method in INFIX else f"{right} {REFLECTED[method]} {left}"
        if method == "cuda":
            return f"{words[0]}.to({self.spell_device()})"
        if method in CASTS and len(words) == 1:
            return f"{words[0]}.to({self.spell(CASTS[method])})"
        return f"{words[0]}.{method}({', '.join(words[1:])})"

    def spell_index(self, index: Any) -> str:
        if isinstance(index, tuple) and len(index) > 1:
            return ", ".join(map(self.spell_index, index))
        if not isinstance(index, slice):
            return self.spell(index)
        parts = (index.start, index.stop, *([] if index.step is None else [index.step]))
        return ":".join("" if part is None else self.spell(part) for part in parts)

    def spell(self, value: Any) -> str:
        if isinstance(value, tuple | list):
            items = ", ".join(map(self.spell, value))
            return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
        if isinstance(value, torch.device) or (isinstance(value, str) and value.split(":")[0] in ("cpu", "cuda")):
            return self.spell_device()
        if isinstance(value, float):
            return repr(float(value)) if math.isfinite(value) else f'float("{value}")'
        if value is ...:
            return "..."
        if value is None or isinstance(value, int | str | slice | torch.dtype | torch.layout | torch.memory_format):
            return repr(value)
        return self.names.get(id(value)) or self.spell_unknown(value)

    def spell_device(self) -> str:
        return "device"

    def spell_unknown(self, value: Any) -> str:
        return f"<{type(value).__name__} {id(value)}>"  # equal to nothing in another trace
