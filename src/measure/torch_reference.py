"""Makes inputs and checks outputs with the functions of a problem.py, which docs/pytorch.md describes.

A request, from torch_reference.cpp, has the tensors' types and sizes, the outputs' tolerances and the case's values.
"""

import ctypes
import importlib
import inspect
import json
import math
import random
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

DEVICE = "cuda"  # the host rewrites this where there is none
SEEDS = 1 << 31  # so that a generator can add to its seed, and give it to NumPy
LONGEST_COMPLAINT = 600
FEW_ROUNDINGS = 8

Request = dict[str, Any]
Tensors = Sequence[torch.Tensor]
torch.backends.cudnn.allow_tf32 = False  # or a reference with a convolution would keep only 10 bits
problem = importlib.import_module("problem")
needs_autograd: set[Callable[..., Any]] = set()


class Grade(NamedTuple):
    share: float  # of the tolerance: above 1 fails
    detail: str = ""  # where it fails
    is_plain: bool = False  # it fails in too many places, and by too much, for rounding to be the cause


def values_for(function: Callable[..., Any], tensors: Sequence[Any], values: dict[str, Any]) -> dict[str, Any]:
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
    return chosen


def call(function: Callable[..., Any], tensors: Sequence[Any], values: dict[str, Any]) -> Any:
    with torch.set_grad_enabled(function in needs_autograd):
        return function(*tensors, **values_for(function, tensors, values))


def call_on_copies(function: Callable[..., Any], copies: Callable[[], Sequence[Any]], values: dict[str, Any]) -> Any:
    """Autograd is off, as it is where a layer's weights are set in place, unless the function fails without it."""
    try:
        return call(function, copies(), values)
    except RuntimeError:
        if function in needs_autograd:
            raise
    needs_autograd.add(function)
    try:
        return call(function, copies(), values)
    except Exception:
        needs_autograd.remove(function)
        raise


def as_list(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple | list) else [result]


def copies_of(tensors: Sequence[torch.Tensor], specs: list[Request]) -> list[Any]:
    """A problem's functions get a scalar as a number."""
    return [x.item() if spec["scalar"] else x.clone() for x, spec in zip(tensors, specs, strict=True)]


def conform(result: Any, specs: list[Request], function: str) -> list[torch.Tensor]:
    tensors = as_list(result)
    for i, (x, spec) in enumerate(zip(tensors, specs, strict=False)):
        if spec["scalar"] and isinstance(x, int | float):
            tensors[i] = torch.tensor(x, dtype=getattr(torch, spec["dtype"]))
    if len(tensors) != len(specs) or not all(isinstance(x, torch.Tensor) for x in tensors):
        raise TypeError(f"problem.py: {function}() must return the tensors {', '.join(s['name'] for s in specs)}")
    for x, spec in zip(tensors, specs, strict=True):
        if list(x.shape) != spec["size"]:
            sizes = f"the shape {list(x.shape)}, and problem.yaml makes it {spec['size']}"
            raise ValueError(f"problem.py: {function}() gives {spec['name']} {sizes}")
    return [x.detach().to(DEVICE) for x in tensors]


def typed(tensors: Sequence[torch.Tensor], specs: list[Request]) -> list[torch.Tensor]:
    return [x.to(getattr(torch, spec["dtype"])).contiguous() for x, spec in zip(tensors, specs, strict=True)]


def generate(request: Request, seed: int) -> list[torch.Tensor]:
    specs = request["inputs"]
    torch.manual_seed(seed := seed % SEEDS)
    random.seed(seed)
    if hasattr(problem, "generate"):
        made = call(problem.generate, [], request["values"] | {"seed": seed, "device": DEVICE})
        return typed(conform(made, specs, "generate"), specs)
    for spec in specs:
        if not getattr(torch, spec["dtype"]).is_floating_point:
            raise TypeError(f"problem.py needs a generate(), since {spec['name']} cannot be standard normal")
    return typed([torch.randn(spec["size"], device=DEVICE) for spec in specs], specs)


def widened(inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    return [x.float() if x.is_floating_point() and x.element_size() < 4 else x for x in inputs]


def run_reference(request: Request, inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    """It returns the new outputs. The others are the inputs that it has changed in place."""
    given: list[Any] = []

    def copies() -> list[Any]:
        given[:] = copies_of(inputs, request["inputs"])
        return given

    result = call_on_copies(problem.reference, copies, request["values"])
    new = [spec for spec in request["outputs"] if not spec["inout"]]
    updated = [x.detach() for x, spec in zip(given, request["inputs"], strict=True) if spec["inout"]]
    if not new and any(x is not None and all(x is not y for y in given) for x in as_list(result)):
        raise TypeError("problem.py: reference() must change the `inout` inputs in place, and return nothing")
    return (conform(result, new, "reference") if new else []) + updated


def solve(request: Request, inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    """The reference's result, from inputs of at least 32 bits, and not yet rounded to the outputs' types."""
    return run_reference(request, widened(inputs))


def map_reals(inputs: Tensors, function: Callable[[torch.Tensor], torch.Tensor]) -> list[torch.Tensor]:
    return [function(x) if x.is_floating_point() else x for x in widened(inputs)]


def nudged(inputs: Tensors, roundings: float, keep_ties: bool) -> list[torch.Tensor]:
    def nudge(x: torch.Tensor) -> torch.Tensor:
        angle = x.double().frexp()[0] * random.uniform(1e8, 1e9) if keep_ties else torch.rand_like(x) * math.pi
        size = x if keep_ties else x.masked_fill(x == 0, 1e-20)
        return (x + size * (roundings * torch.finfo(x.dtype).eps * angle.double().cos())).to(x.dtype)

    return map_reals(inputs, nudge)


def other_results(request: Request, inputs: Tensors, roundings: float, keep_ties: bool) -> list[Tensors]:
    """What the reference gives when its arithmetic goes a little otherwise, as a right kernel's may."""
    is_narrow = any(x.is_floating_point() and x.element_size() < 4 for x in inputs)
    if not is_narrow:  # a wide `rms` then stands for operands in fewer bits, such as TF32's
        roundings = max(roundings, *(spec["rms"] / 10 / torch.finfo(torch.float32).eps for spec in request["outputs"]))
    variants = [nudged(inputs, roundings, keep_ties) for _ in range(2)]
    variants.append(map_reals(inputs, lambda x: x * (1 + roundings * torch.finfo(x.dtype).eps)))
    results: list[Tensors] = [solve(request, variant) for variant in variants]
    for variant in [map_reals(inputs, torch.Tensor.double)] + ([list(inputs)] if is_narrow else []):
        try:
            results.append(run_reference(request, variant))
        except (RuntimeError, TypeError, AssertionError):
            continue  # it is written for one type
    return results


def largest_gap(wanted: torch.Tensor, others: Tensors, counted: torch.Tensor) -> float:
    gaps = ((other.double() - wanted.double()).abs().masked_fill(~counted, 0) for other in others)
    return max(float(gap.nan_to_num(0, 0, 0).max()) for gap in gaps)


def is_finite(x: torch.Tensor) -> torch.Tensor:
    return widened([x])[0].isfinite()


def place(spec: Request, index: int) -> str:
    indices = [index // math.prod(spec["size"][axis + 1 :]) % size for axis, size in enumerate(spec["size"])]
    return f"{spec['name']}{indices or ''}"


def describe(spec: Request, found: torch.Tensor, wanted: torch.Tensor, index: int) -> str:
    got, right = (widened([x.reshape(-1)[index]])[0].item() for x in (found, wanted))
    form = ".7g" if found.is_floating_point() else ".0f"
    hint = " (as is memory that nothing has written)" if math.isnan(got) else ""
    return f"{place(spec, index)} is {got:{form}}{hint} where {right:{form}} is wanted"


def errors(found: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """An infinity or a NaN has no error where the right answer, rounded to the output's type, is the same."""
    if not found.is_floating_point():
        return (found.long() - wanted.long()).double().abs()
    got, rounded = widened([found, wanted.to(found.dtype)])
    same = (got.isinf() & (got == rounded)) | (got.isnan() & rounded.isnan())
    return (got.double() - wanted.double()).abs().nan_to_num(math.inf, math.inf).masked_fill(same, 0)


def compare(spec: Request, found: torch.Tensor, wanted: torch.Tensor, counted: torch.Tensor | None = None) -> Grade:
    error = errors(found, wanted)
    if counted is not None:
        error = error.masked_fill(~counted, 0)
    size, atol = wanted.double().abs(), spec["atol"]
    if spec["rms"] > 0 and found.is_floating_point():
        atol += spec["rms"] * float(size.nan_to_num(0, 0, 0).norm() / size.isfinite().sum().clamp(min=1).sqrt())
    shares = error / (atol + spec["rtol"] * size)
    shares = shares.masked_fill(error == 0, 0).nan_to_num(math.inf, math.inf)
    if (worst := float(shares.max())) <= 1:
        return Grade(worst)
    wrong, where = int((shares > 1).sum()), describe(spec, found, wanted, int(shares.argmax()))
    is_plain = worst == math.inf or (worst > 4 and wrong > 1000 + shares.numel() / 20)
    return Grade(worst, f"{where}; {wrong} of {shares.numel()} elements are wrong", is_plain)


def ask_check(request: Request, inputs: Sequence[torch.Tensor], outputs: Sequence[torch.Tensor]) -> Grade:
    def copies() -> list[tuple[Any, ...]]:
        return [tuple(copies_of(inputs, request["inputs"])), tuple(copies_of(outputs, request["outputs"]))]

    verdict = call_on_copies(problem.check, copies, request["values"])
    passed, complaint = verdict if isinstance(verdict, tuple) else (verdict, "")
    if passed and all(is_finite(x).all() for x in outputs):
        return Grade(0)
    triples = list(zip(request["outputs"], outputs, solve(request, inputs), strict=True))
    if passed:  # a check's comparisons can swallow what is not finite, so the reference decides about that
        return max(compare(spec | {"rtol": 0, "atol": 0}, x, wanted, ~is_finite(x)) for spec, x, wanted in triples)
    spec, found, wanted = max(triples, key=lambda triple: float(errors(*triple[1:]).max()))
    furthest = describe(spec, found, wanted, int(errors(found, wanted).argmax()))
    said = " ".join(str(complaint or "no").split())[:LONGEST_COMPLAINT]
    return Grade(math.inf, f"check() says: {said}; furthest from reference(), {furthest}")


def grade(request: Request, inputs: Sequence[torch.Tensor], outputs: Sequence[torch.Tensor]) -> Grade:
    if hasattr(problem, "check"):
        return ask_check(request, inputs, outputs)
    specs, wanted = request["outputs"], solve(request, inputs)
    result = max(map(compare, specs, outputs, wanted))
    if result.share <= 1 or result.is_plain or not any(spec["rms"] > 0 for spec in specs):
        return result
    # `rms` is for the usual rounding errors. Where this case magnifies them, as a sum near 0 does, it gets more room.
    others = other_results(request, inputs, FEW_ROUNDINGS, keep_ties=True)
    gaps = (largest_gap(x, [other[i] for other in others], is_finite(x)) for i, x in enumerate(wanted))
    wider = (
        spec | {"atol": spec["atol"] + 2 * gap} if spec["rms"] > 0 and found.is_floating_point() else spec
        for spec, gap, found in zip(specs, gaps, outputs, strict=True)
    )
    return max(map(compare, wider, outputs, wanted))


def share(request: Request, inputs: Sequence[torch.Tensor], outputs: Sequence[torch.Tensor]) -> float:
    return grade(request, inputs, outputs).share


def from_bytes(parts: Sequence[bytes], specs: list[Request]) -> list[torch.Tensor]:
    return [
        torch.frombuffer(bytearray(part), dtype=getattr(torch, spec["dtype"])).reshape(spec["size"]).to(DEVICE)
        for part, spec in zip(parts, specs, strict=True)
    ]


def to_bytes(tensors: Sequence[torch.Tensor]) -> list[bytes]:
    on_host = [x.cpu() for x in tensors]
    return [bytes((ctypes.c_char * (x.numel() * x.element_size())).from_address(x.data_ptr())) for x in on_host]


def reply(result: Grade) -> list[bytes]:
    return [struct.pack("d", result.share), result.detail.encode(errors="replace")]


def serve_load(*requests: bytes) -> list[bytes]:
    if not callable(getattr(problem, "reference", None)):
        raise TypeError("problem.py defines no function reference(), which takes the inputs and returns the outputs")
    has_finite = not requests
    for request in map(json.loads, requests):
        inputs = generate(request, seed=0)
        outputs = typed(solve(request, inputs), request["outputs"])
        grade(request, inputs, outputs)
        has_finite = has_finite or any(is_finite(x).any() for x in outputs)
    if not has_finite:
        raise ValueError("problem.py: reference() gives only NaN or infinity; let generate() make inputs that suit it")
    return []


def serve_reload() -> list[bytes]:
    torch.manual_seed(torch.initial_seed() + 1)
    importlib.reload(problem)
    return []


def serve_generate(request: bytes, seed: bytes) -> list[bytes]:
    return to_bytes(generate(json.loads(request), int(seed)))


def serve_solve(text: bytes, *parts: bytes) -> list[bytes]:
    request = json.loads(text)
    return to_bytes(typed(solve(request, from_bytes(parts, request["inputs"])), request["outputs"]))


def serve_grade(text: bytes, *parts: bytes) -> list[bytes]:
    request = json.loads(text)
    tensors, count = from_bytes(parts, request["inputs"] + request["outputs"]), len(request["inputs"])
    return reply(grade(request, tensors[:count], tensors[count:]))
