"""One call of a function or a module, without its tensors' values, and how to repeat it on other tensors."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from .example import Example
from .refusal import Objection
from .trace import PLAIN_ARGUMENTS, Tracer, leaves_of_call, map_leaves


@dataclass
class Number:
    """A float among the arguments, which may become a scalar input."""

    value: float


class Forward(torch.nn.Module):  # type: ignore[misc]
    """Calls a module's forward() without its hooks, as a drop-in is called."""

    def __init__(self, module: torch.nn.Module) -> None:
        super().__init__()
        self.self = module

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.self.forward(*args, **kwargs)


def attributes(module: torch.nn.Module) -> dict[str, Any]:
    return {
        f"{prefix}.{name}": value
        for prefix, each in module.named_modules(prefix="self")
        for name, value in (vars(each) | each._parameters | each._buffers).items()
    }


class Call:
    """The tensors in `args` and `kwargs` are Examples."""

    def __init__(self, target: Any, args: Any, kwargs: dict[str, Any]) -> None:
        self.module = target if isinstance(target, torch.nn.Module) else None
        self.function: Callable[..., Any] = target if self.module is None else target.forward
        self.name = getattr(target, "__name__", type(target).__name__)
        code = getattr(inspect.unwrap(self.function), "__code__", None)
        self.place = f"{code.co_filename}:{code.co_firstlineno}" if code else self.name
        self.arguments = map_leaves((args, kwargs), lambda leaf: Number(leaf) if type(leaf) is float else leaf)

    @functools.cached_property
    def leaves(self) -> dict[str, Any]:
        leaves = leaves_of_call(self.function, *self.arguments)
        for path, leaf in leaves.items():
            if not isinstance(leaf, (Example, Number, *PLAIN_ARGUMENTS)):
                raise Objection(f"{path} is a {type(leaf).__name__}, and a kernel takes only tensors and numbers")
        return leaves

    @functools.cached_property
    def examples(self) -> dict[str, Example]:
        """The call's tensors and then the module's, by path."""
        own = attributes(self.module) if self.module is not None else {}
        paths = {id(x): path for path, x in reversed(own.items()) if isinstance(x, torch.Tensor)}
        weights = {path: Example.of(x) for path, x in own.items() if paths.get(id(x)) == path}
        return {path: leaf for path, leaf in self.leaves.items() if isinstance(leaf, Example)} | weights

    def position_of(self, path: str) -> int:
        """Among the leaves of the arguments, in the order in which they were given."""
        given: list[Any] = []
        map_leaves(self.arguments, given.append)
        return next(i for i, leaf in enumerate(given) if leaf is self.leaves[path])

    def numbers(self) -> dict[str, float]:
        return {path: leaf.value for path, leaf in self.leaves.items() if isinstance(leaf, Number)}

    def repeat(self, tracer: Tracer, given: dict[str, Any]) -> Any:
        """With what is `given` for some of the paths."""
        replaced = {id(leaf): given[path] for path, leaf in self.leaves.items() if path in given}
        args, kwargs = map_leaves(
            self.arguments, lambda leaf: replaced.get(id(leaf), leaf.value if isinstance(leaf, Number) else leaf)
        )
        if self.module is None:
            return tracer.run(self.function, *args, **kwargs)
        weights, before = {path: x for path, x in given.items() if path.startswith("self.")}, attributes(self.module)
        result = tracer.run(torch.func.functional_call, Forward(self.module), weights, args, kwargs)
        changed = [path for path, x in weights.items() if x is not given[path]]
        changed += [path for path, value in attributes(self.module).items() if value is not before.get(path, before)]
        changed = [path for path in changed if "._flat_weight" not in path]  # a recurrent layer's list of its weights
        if changed:
            raise Objection(f"forward() sets {changed[0]}, which a kernel cannot do")
        return result
