"""Makes inputs and checks outputs with the functions of a problem.py, which docs/pytorch.md describes.

A request, from torch_reference.cpp, has the tensors' types and sizes, the case's values and the tolerance.
"""

import ctypes
import importlib
import inspect
import json
import math
import struct
from collections.abc import Callable, Sequence
from typing import Any

import torch

DEVICE = "cuda"  # the host rewrites this where there is none
SEEDS = 1 << 31  # so that a generator can add to its seed, and give it to NumPy

Request = dict[str, Any]
torch.backends.cudnn.allow_tf32 = False  # or a reference with a convolution would keep only 10 bits
problem = importlib.import_module("problem")


def call(function: Callable[..., Any], tensors: Sequence[Any], values: dict[str, Any]) -> Any:
    """After the tensors, a function gets those of the values that it names."""
    parameters = list(inspect.signature(function).parameters.values())
    positional = [parameter.name for parameter in parameters if parameter.kind is parameter.POSITIONAL_OR_KEYWORD]
    named = {parameter.name for parameter in parameters} - set(positional[: len(tensors)])
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    chosen = {name: value for name, value in values.items() if takes_all or name in named}
    try:
        inspect.signature(function).bind(*tensors, **chosen)
    except TypeError as error:
        offer = f"{len(tensors)} positional arguments, and then any of {', '.join(values)}"
        raise TypeError(f"problem.py: {function.__name__}() gets {offer}: {error}") from None
    with torch.no_grad():
        return function(*tensors, **chosen)


def conform(result: Any, specs: list[Request], function: str) -> list[torch.Tensor]:
    tensors = list(result) if isinstance(result, tuple | list) else [result]
    if len(tensors) != len(specs) or not all(isinstance(x, torch.Tensor) for x in tensors):
        raise TypeError(f"problem.py: {function}() must return the tensors {', '.join(s['name'] for s in specs)}")
    for x, spec in zip(tensors, specs, strict=True):
        if list(x.shape) != spec["size"]:
            sizes = f"the shape {list(x.shape)}, and problem.yaml makes it {spec['size']}"
            raise ValueError(f"problem.py: {function}() gives {spec['name']} {sizes}")
    return [x.to(DEVICE) for x in tensors]


def typed(tensors: Sequence[torch.Tensor], specs: list[Request]) -> list[torch.Tensor]:
    return [x.to(getattr(torch, spec["dtype"])).contiguous() for x, spec in zip(tensors, specs, strict=True)]


def generate(request: Request, seed: int) -> list[torch.Tensor]:
    specs = request["inputs"]
    torch.manual_seed(seed := seed % SEEDS)
    if hasattr(problem, "generate"):
        made = call(problem.generate, [], request["values"] | {"seed": seed, "device": DEVICE})
        return typed(conform(made, specs, "generate"), specs)
    for spec in specs:
        if not getattr(torch, spec["dtype"]).is_floating_point:
            raise TypeError(f"problem.py needs a generate(), since {spec['name']} cannot be standard normal")
    return typed([torch.randn(spec["size"], device=DEVICE) for spec in specs], specs)


def solve(request: Request, inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    """The reference's result, from inputs of at least 32 bits, and not yet rounded to the outputs' types."""
    wide = [x.float() if x.is_floating_point() and x.element_size() < 4 else x.clone() for x in inputs]
    results = conform(call(problem.reference, wide, request["values"]), request["outputs"], "reference")
    if not all(x.double().isfinite().all() for x in results):
        raise ValueError(
            "problem.py: reference() gives NaN or infinity; let generate() make inputs on which it does not"
        )
    return results


def share(request: Request, inputs: Sequence[torch.Tensor], outputs: Sequence[torch.Tensor]) -> float:
    if hasattr(problem, "check"):
        verdict = call(problem.check, [tuple(inputs), tuple(outputs)], request["values"])
        passed, complaint = verdict if isinstance(verdict, tuple) else (verdict, "")
        if not passed:
            print(str(complaint)[:2000])
        return 0 if passed else math.inf
    worst = 0.0
    for found, wanted in zip(outputs, solve(request, inputs), strict=True):
        error = (found.double() - wanted.double()).abs() if found.is_floating_point() else (found - wanted.long()).abs()
        shares = error / (request["atol"] + request["rtol"] * wanted.double().abs())
        worst = max(worst, float(shares.masked_fill(error == 0, 0).nan_to_num(math.inf, math.inf).max()))
    return worst


def from_bytes(parts: Sequence[bytes], specs: list[Request]) -> list[torch.Tensor]:
    return [
        torch.frombuffer(bytearray(part), dtype=getattr(torch, spec["dtype"])).reshape(spec["size"]).to(DEVICE)
        for part, spec in zip(parts, specs, strict=True)
    ]


def to_bytes(tensors: Sequence[torch.Tensor]) -> list[bytes]:
    on_host = [x.cpu() for x in tensors]
    return [bytes((ctypes.c_char * (x.numel() * x.element_size())).from_address(x.data_ptr())) for x in on_host]


def serve_load() -> list[bytes]:
    if not callable(getattr(problem, "reference", None)):
        raise TypeError("problem.py defines no function reference(), which takes the inputs and returns the outputs")
    return []


def serve_generate(request: bytes, seed: bytes) -> list[bytes]:
    return to_bytes(generate(json.loads(request), int(seed)))


def serve_solve(text: bytes, *parts: bytes) -> list[bytes]:
    request = json.loads(text)
    return to_bytes(typed(solve(request, from_bytes(parts, request["inputs"])), request["outputs"]))


def serve_share(text: bytes, *parts: bytes) -> list[bytes]:
    request = json.loads(text)
    tensors, count = from_bytes(parts, request["inputs"] + request["outputs"]), len(request["inputs"])
    return [struct.pack("d", share(request, tensors[:count], tensors[count:]))]
