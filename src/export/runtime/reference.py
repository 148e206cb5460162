"""A problem's PyTorch reference, for the calls that no kernel takes, and for gradients."""

import builtins
import functools
import inspect
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from .signature import Call, Signature


def load_module(folder: Path, name: str) -> types.ModuleType:
    """The folder's files find each other by their plain names, and no other program's module finds them."""
    private = f"{__name__}.{folder.parent.name}.{name}"

    def import_(wanted: str, *rest: Any, **named: Any) -> types.ModuleType:
        if "." not in wanted and (folder / f"{wanted}.py").is_file():
            return load_module(folder, wanted)
        return builtins.__import__(wanted, *rest, **named)

    if private not in sys.modules:
        module = sys.modules[private] = types.ModuleType(private)
        file = folder / f"{name}.py"
        vars(module).update(__file__=str(file), __builtins__=vars(builtins) | {"__import__": import_})
        try:
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
        except BaseException:
            del sys.modules[private]
            raise
    return sys.modules[private]


class Reference:
    def __init__(self, folder: Path, signature: Signature, defaults: dict[str, Any]) -> None:
        self.folder, self.signature, self.defaults = folder, signature, defaults

    @functools.cached_property
    def function(self) -> Callable[..., Any]:
        """Its file may start CUDA, so it loads when it is first needed. That may be while torch.compile traces."""
        with torch.utils._python_dispatch._disable_current_modes():
            function: Callable[..., Any] = load_module(self.folder, "problem").reference
        return function

    def __call__(self, call: Call, inputs: list[Any]) -> list[torch.Tensor]:
        """The new outputs, and then the updated inputs, as the judge computes them. `inputs` stay unchanged."""
        signature, given = self.signature, []
        for tensor, x in zip(signature.inputs, inputs, strict=True):
            if tensor.kind != "scalar":
                is_narrow = x.is_floating_point() and tensor.element_bytes < 4
                dtype = torch.float32 if is_narrow else x.dtype
                x = x.to(dtype, copy=True, memory_format=torch.contiguous_format).view(tensor.size(call.values))
            elif type(x) is torch.Tensor and not x.requires_grad:
                x = x.item()
            given.append(x)
        parameters = inspect.signature(self.function).parameters
        takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        wanted = list(parameters)[len(given) :]
        values = {name: x for name, x in (self.defaults | call.values).items() if takes_all or name in wanted}
        with torch.autocast(call.tensors()[0][1].device.type, enabled=False):
            result = self.function(*given, **values)
        new = [] if not signature.outputs else result if isinstance(result, tuple | list) else [result]
        found = [*zip(signature.outputs, new, strict=True)]
        found += [(tensor, x) for tensor, x in zip(signature.inputs, given, strict=True) if tensor.kind == "inout"]
        return [
            x.to(tensor.dtype, copy=True, memory_format=torch.contiguous_format).view(signature.size(tensor, call))
            for tensor, x in found
        ]
