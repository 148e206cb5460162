"""Finds a function or a module, and its example, in a Python file such as KernelBench's."""

import inspect
import json
import sys
import types
from pathlib import Path
from typing import Any

import torch

from .call import Call
from .example import Example
from .module import draft_of_call
from .refusal import Objection, Refusal, explained
from .trace import map_leaves, tensors_in

SIZED_DRAWS = {"rand", "randn", "randint", "empty", "zeros", "ones", "full"}
MOST_DRAWN_BYTES, SAMPLE_ELEMENTS = 64 << 20, 1 << 20
EXAMPLE_FUNCTIONS = ("get_inputs", "get_init_inputs")


class Redirected(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Puts what is meant for a GPU on `device`. New tensors may go there too, or have their sizes cut to `cap`."""

    def __init__(self, device: str | None, everything: bool = False, cap: int | None = None) -> None:
        super().__init__()
        self.device, self.everything, self.cap = device, everything, cap

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        def moved(x: Any) -> Any:
            return self.device if isinstance(x, str | torch.device) and str(x).startswith("cuda") else x

        def cut(size: Any) -> Any:
            return type(size)(map(cut, size)) if isinstance(size, tuple | list) else min(size, self.cap)

        name, kwargs = getattr(function, "__name__", ""), dict(kwargs or {})
        if self.device and name == "cuda":
            return args[0].to(self.device)
        if self.device:
            args, kwargs = tuple(map(moved, args)), {key: moved(x) for key, x in kwargs.items()}
        if name in SIZED_DRAWS and self.everything:
            kwargs["device"] = self.device
        if name in SIZED_DRAWS and self.cap:
            has_values = name in ("randint", "full")
            args = [x if has_values and not isinstance(x, tuple | list) else cut(x) for x in args]
        return function(*args, **kwargs)


def as_arguments(made: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    return ((), made) if isinstance(made, dict) else (tuple(made) if isinstance(made, tuple | list) else (made,), {})


def example_of(get_inputs: Any, device: str | None) -> Any:
    """Inputs of many gigabytes are never made: their sizes come from one call, and their values from a smaller one."""
    try:
        with Redirected("meta", everything=True):
            blanks = tensors_in(get_inputs())
        sizes = [tuple(x.shape) for x in blanks]
        if sum(x.nbytes for x in blanks) > MOST_DRAWN_BYTES:
            with Redirected(device, cap=round(SAMPLE_ELEMENTS ** (1 / max(map(len, sizes))))):
                sample = get_inputs()
            return map_leaves(sample, lambda x: Example.of(x, sizes.pop(0)) if isinstance(x, torch.Tensor) else x)
    except (RuntimeError, TypeError, ValueError, IndexError, AssertionError):
        pass  # it needs real values, or its real sizes
    with Redirected(device):
        return map_leaves(get_inputs(), lambda x: Example.of(x) if isinstance(x, torch.Tensor) else x)


def choose(module: types.ModuleType, name: str, file: str) -> Any:
    def is_own(value: Any) -> bool:
        is_module = inspect.isclass(value) and issubclass(value, torch.nn.Module)
        return (is_module or inspect.isfunction(value)) and value.__module__ == module.__name__

    public = {key: value for key, value in vars(module).items() if key[0] != "_" and key not in EXAMPLE_FUNCTIONS}
    instances = [key for key, value in public.items() if isinstance(value, torch.nn.Module)]
    defined = [key for key, value in public.items() if is_own(value)]
    if name and not callable(vars(module).get(name)):
        raise Refusal(f"{file} has no function or module {name}; it has: {', '.join(instances + defined) or 'none'}")
    likely = [name] if name else instances or (["Model"] if "Model" in public else defined)
    if len(likely) != 1:
        several = f"has {', '.join(likely)}; name one, as in {file}:{likely[0]}" if likely else ""
        raise Refusal(f"{file} {several or 'defines no function and no nn.Module'}")
    return vars(module)[likely[0]]


def serve(text: bytes) -> list[bytes]:
    request = json.loads(text)
    file, device = request["file"], None if torch.cuda.is_available() else "cpu"
    module = sys.modules["original"] = types.ModuleType("original")
    module.__file__, sys.argv, sys.dont_write_bytecode = str(Path(file).absolute()), [file], True
    sys.path.append(str(Path(file).absolute().parent))
    torch.manual_seed(0)
    with explained(file):
        with Redirected(device):
            exec(compile(request["source"], file, "exec"), vars(module))
            target = chosen = choose(module, request["target"], file)
            if not callable(get_inputs := getattr(module, "get_inputs", None)):
                raise Objection("add a function get_inputs(), which returns a list of example arguments")
            if inspect.isclass(chosen):
                args, kwargs = as_arguments(getattr(module, "get_init_inputs", list)())
                target = chosen(*args, **kwargs)
        call = Call(target, *as_arguments(example_of(get_inputs, device)))
    with Redirected(device):
        draft = draft_of_call(call, has_get_inputs=True)
    if "import original" in draft.files["problem.py"]:
        draft.files["original.py"] = request["source"]
    if call.name == "Model":
        draft.title = " ".join(Path(file).stem.lstrip("0123456789").replace("_", " ").split()) or draft.title
    if call.module is not None and vars(module).get(call.name) is type(target):
        draft.keys["module"] += "\n  file: original.py"
        draft.files["original.py"] = request["source"]
    return [json.dumps(draft.as_json(request)).encode()]
