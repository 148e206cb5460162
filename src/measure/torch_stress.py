"""The stress cases of a problem.py, which docs/problems.md describes.

A case is made in one request and graded in the next, since the reference has to say beforehand whether it counts.
"""

import functools
import importlib
import json
import math
import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

hone: Any = importlib.import_module("hone_reference")

Spec = dict[str, Any]
Tensors = Sequence[torch.Tensor]

NORMAL_DRAWS = {"randn", "randn_like", "normal", "normal_"}
UNIFORM_DRAWS = {"rand", "rand_like", "uniform_"}
OPEN_ABOUT_TIES = {"topk", "sort", "argsort", "kthvalue", "median", "nanmedian", "mode"}  # which index they give
RANGE_STRESSES = {"large", "shifted", "negative"}
MOST_PLANTS = 32


class StressCase(NamedTuple):
    request: Spec
    inputs: Tensors
    grade: Callable[[Tensors], Any]


waiting: list[StressCase] = []


def altered_normal(x: torch.Tensor, stress: str, shift: float) -> torch.Tensor:
    if stress == "ties":
        return x.round()
    if stress == "zeros":  # half of the entries, and a quarter of the rows
        return x * (torch.rand_like(x) < 0.5) * (torch.rand(*x.shape[:-1], 1, device=x.device) < 0.75)
    return x * {"large": 100, "small": 1e-3}.get(stress, 1) + {"shifted": shift, "negative": -shift}.get(stress, 0)


def altered_uniform(x: torch.Tensor, stress: str) -> torch.Tensor:
    """The values stay within their range, which may be all that the reference is meant for."""
    low, high = float(x.min()), float(x.max())
    zero = min(max(0, low), high)
    if stress == "ties" and high > low:
        return (low + ((x - low) * (4 / (high - low))).round() * ((high - low) / 4)).clamp(low, high)
    if stress == "zeros":
        return x.masked_fill(torch.rand_like(x) < 0.5, zero)
    centre = {"small": zero, "shifted": high, "negative": low}.get(stress)
    return x if centre is None else centre + (x - centre) * 1e-3


class AlteredDraws(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Alters the draws and not the inputs, so that what a generator builds stays symmetric, sorted or positive."""

    def __init__(self, stress: str, shift: float) -> None:
        super().__init__()
        self.stress, self.shift = stress, shift

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        x, name = function(*args, **(kwargs or {})), getattr(function, "__name__", "")
        if name in NORMAL_DRAWS | UNIFORM_DRAWS and x.is_floating_point() and x.numel() > 0:
            wide, stress = hone.widened([x])[0], self.stress
            new = altered_normal(wide, stress, self.shift) if name in NORMAL_DRAWS else altered_uniform(wide, stress)
            x.detach().copy_(new.reshape(x.shape))
        return x


class TieWatch(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Notes whether the reference leaves the order of equal values to PyTorch, which no kernel can be held to."""

    leaves_ties_open = False

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(function, "__name__", "") in OPEN_ABOUT_TIES and not (kwargs or {}).get("stable"):
            self.leaves_ties_open = True
        return function(*args, **(kwargs or {}))


def rounding_count(request: Spec, batch: str) -> float:
    """How many roundings a right kernel's error may amount to: more for longer sums, which may be added one by one."""
    sums_batch = any(batch not in spec["dims"] for spec in request["outputs"])
    axes = [axis for spec in request["inputs"] for axis in zip(spec["dims"], spec["size"], strict=True)]
    return min(256, math.sqrt(max([256] + [size for dim, size in axes if sums_batch or dim != batch])))


def growth(stressed: torch.Tensor, plain: torch.Tensor) -> float:
    """How many times larger a result is than on the problem's own inputs; at least 1."""
    now, before = (float(x.double().nan_to_num(0, 0, 0).norm()) for x in (stressed, plain))
    return max(1, now / before) if before > 0 else 1


def altered_case(request: Spec, seed: int, stress: str, batch: str) -> StressCase | None:
    plain = hone.generate(request, seed)
    is_narrow = any(x.is_floating_point() and x.element_size() < 4 for x in plain)
    with AlteredDraws(stress, shift=100 if is_narrow else 1000):
        inputs = hone.generate(request, seed)
    pairs = list(zip(hone.widened(inputs), hone.widened(plain), strict=True))
    if all(torch.equal(x, y) for x, y in pairs) or any(y.isfinite().all() > x.isfinite().all() for x, y in pairs):
        return None
    with TieWatch() as watch:
        wanted = hone.solve(request, inputs)
    roundings, keep_ties, specs = rounding_count(request, batch), not watch.leaves_ties_open, request["outputs"]
    others = hone.other_results(request, inputs, roundings, keep_ties)
    growths = list(map(growth, wanted, hone.solve(request, plain)))

    if hasattr(hone.problem, "check"):  # it has no tolerance to widen, so the case has to be easy for it as it is
        results = [hone.typed(result, specs) for result in (wanted, *others)]
        if max(growths) > 2 or not all(hone.is_finite(x).all() for x in results[0]):
            return None
        is_stable = all(hone.share(request, inputs, result) <= 1 for result in results)
        return StressCase(request, inputs, functools.partial(hone.grade, request, inputs)) if is_stable else None

    checks: list[tuple[int, Spec, torch.Tensor]] = []
    for i, (spec, rounded) in enumerate(zip(specs, hone.typed(wanted, specs), strict=True)):
        counted = hone.is_finite(rounded)
        if stress in RANGE_STRESSES and not counted.all():
            continue  # this cannot be told from an overflow, which right kernels meet at different values
        for result in others:
            counted = counted & hone.is_finite(result[i].to(rounded.dtype))
        if rounded.is_floating_point():
            noise = hone.largest_gap(wanted[i], [result[i] for result in others], counted)
            spec = spec | {"atol": spec["atol"] * growths[i] + 2 * noise + torch.finfo(rounded.dtype).tiny}
        else:  # an index is right or wrong, so it has to be far from changing
            rough = hone.solve(request, hone.nudged(inputs, 64 * roundings, keep_ties))
            if not keep_ties or any(hone.compare(spec, rounded, result[i]).share > 1 for result in (*others, rough)):
                continue
        if counted.any():
            checks.append((i, spec, counted))

    def grade(outputs: Tensors) -> Any:
        return max(hone.compare(spec, outputs[i], wanted[i], counted) for i, spec, counted in checks)

    return StressCase(request, inputs, grade) if checks else None


def in_member(mask: torch.Tensor, spec: Spec, batch: str) -> torch.Tensor:
    """For each member of the batch, whether the mask is set in it. A tensor without a batch is one member."""
    axes = [axis for axis, dim in enumerate(spec["dims"]) if dim != batch]
    return mask.sum(axes, keepdim=True) > 0 if axes else mask


def choose_places(request: Spec, inputs: Tensors, batch: str) -> list[tuple[int, tuple[int, ...]]]:
    """One element in each of up to half of the members, from the inputs in turn."""
    specs = request["inputs"]
    reals = [i for i, x in enumerate(inputs) if x.is_floating_point() and not specs[i]["scalar"]]
    by_member = [i for i in reals if batch in specs[i]["dims"]]
    members = request["values"][batch] if by_member else 1
    targets = random.sample(by_member or reals, len(by_member or reals))
    places = []
    for turn, member in enumerate(random.sample(range(members), min(MOST_PLANTS, (members + 1) // 2))):
        i = targets[turn % len(targets)]
        axes = zip(specs[i]["dims"], specs[i]["size"], strict=True)
        places.append((i, tuple(member if by_member and dim == batch else random.randrange(n) for dim, n in axes)))
    return places


def planted_case(request: Spec, seed: int, stress: str, batch: str) -> StressCase:
    plain, specs = hone.generate(request, seed), request["outputs"]
    places = choose_places(request, plain, batch)

    def planted(value: float) -> list[torch.Tensor]:
        inputs = [x.clone() for x in hone.widened(plain)]
        for i, index in places:
            inputs[i][index] = value
        return inputs

    def differ(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        return (x != y) & ~(x.isnan() & y.isnan())

    inputs = planted(math.nan if stress == "nan" else math.inf)
    clean, wanted, low, high = (hone.solve(request, x) for x in (plain, inputs, planted(-8), planted(8)))
    holders = {}  # the name of the planted element, by its member
    for i, index in places:
        spec = request["inputs"][i]
        holders[index[spec["dims"].index(batch)] if batch in spec["dims"] else 0] = f"{spec['name']}{list(index)}"

    def grade(outputs: Tensors) -> Any:
        mixed = hone.widened(hone.typed(clean, specs))  # with the members that must stay right from the outputs
        for i, (spec, found) in enumerate(zip(specs, outputs, strict=True)):
            was_finite = mixed[i].isfinite()
            # A reference that multiplies a masked value by 0 gives NaN, which a kernel that skips it need not.
            due = in_member(~hone.is_finite(wanted[i]) & was_finite, spec, batch)
            due = due & in_member(differ(low[i], high[i]), spec, batch)
            hidden = due & ~in_member(~hone.is_finite(found) & was_finite, spec, batch)
            if hidden.any() and found.is_floating_point() and (stress == "nan" or found.element_size() > 1):
                index = int((hidden & ~hone.is_finite(wanted[i]) & was_finite).byte().argmax())
                holder = holders.get(int(hidden.byte().argmax()), next(iter(holders.values())))
                where = hone.describe(spec, found, wanted[i], index)
                return hone.Grade(math.inf, f"{holder} is {stress}, which must show, but {where}")
            if batch in spec["dims"]:
                touched = in_member(differ(wanted[i], clean[i]), spec, batch).contiguous()
                touched.view(-1)[list(holders)] = True
                mixed[i] = torch.where(touched, mixed[i], hone.widened([found])[0])
        result = hone.grade(request, plain, hone.typed(mixed, specs))
        cause = f"{next(iter(holders.values()))} is {stress}, which must leave the other members of the batch right"
        return result if result.share <= 1 else hone.Grade(result.share, f"{cause}: {result.detail}")

    return StressCase(request, hone.typed(inputs, request["inputs"]), grade)


def serve_inputs(text: bytes, seed: bytes, name: bytes, batch: bytes) -> list[bytes]:
    random.seed(seed)
    waiting.clear()
    stress = name.decode()
    make = planted_case if stress in ("nan", "infinity") else altered_case
    try:
        case = make(json.loads(text), int(seed), stress, batch.decode())
    except Exception as error:  # the problem's functions refuse these inputs, so nothing is right or wrong on them
        if "device-side assert" in str(error):  # after which this process can use the GPU no more
            raise RuntimeError(
                f"problem.py fails on the GPU under the stress {stress}; leave it out of `stresses`"
            ) from error
        return []
    if case is None:
        return []
    waiting.append(case)
    return list(hone.to_bytes(case.inputs))


def serve_grade(*parts: bytes) -> list[bytes]:
    case = waiting.pop()
    return list(hone.reply(case.grade(hone.from_bytes(parts, case.request["outputs"]))))
