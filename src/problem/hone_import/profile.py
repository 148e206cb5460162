"""Runs a user's program, ranks its modules by the time that kernels could save, and makes problems of the first."""

import contextlib
import json
import re
import runpy
import sys
import time
from pathlib import Path
from typing import Any

import torch

from .call import Call
from .module import draft_of_call, trace_call
from .recorder import EnoughCalls, Group, Recorder
from .reference import Reference
from .refusal import Objection, Refusal, explained

Json = dict[str, Any]

MOST_RANKED = 40
MOST_STEPS = 60  # of a module that is chosen unasked: a whole network is more than a model can write at once
MOST_SHAPES = 3
LEAST_SHARE = 0.005  # of all the time, for a saving to be worth a climb


def run_program(request: Json, recorder: Recorder) -> None:
    script = request["file"]
    sys.argv = [script, *request["arguments"]]
    sys.path.insert(0, str(Path(script).absolute().parent))
    torch.compiler.set_stance("force_eager")  # compiled code would hide the modules' calls
    with explained(script), recorder.recording(), contextlib.suppress(EnoughCalls):
        try:
            runpy.run_path(script, run_name="__main__")
        except SystemExit as ending:
            if ending.code:
                raise Objection(f"the program ended with {ending.code!r}") from None
    if not recorder.groups:
        raise Refusal(f"{script} calls no nn.Module")


class Rates:
    """What the device does at best, in a large copy and in a large product."""

    def __init__(self, device: torch.device) -> None:
        self.device, self.side = device, 4096 if device.type == "cuda" else 512
        self.flops_per_us: dict[torch.dtype, float] = {}
        x = torch.empty(16 * self.side**2, dtype=torch.uint8, device=device)
        self.bytes_per_us = 2 * x.nbytes / self.measure(torch.empty_like(x).copy_, x)

    def measure(self, function: Any, *arguments: Any) -> float:
        times = []
        for _ in range(4):
            start = time.perf_counter()
            for _ in range(8):
                function(*arguments)
            torch.get_device_module(self.device).synchronize(self.device)
            times.append(time.perf_counter() - start)
        return 1e6 * min(times) / 8

    def floor(self, nbytes: int, flops: int, dtype: torch.dtype) -> float:
        if flops and dtype not in self.flops_per_us:
            x = torch.randn(self.side, self.side, device=self.device).to(dtype)
            self.flops_per_us[dtype] = 2 * self.side**3 / self.measure(torch.matmul, x, x)
        return float(max(nbytes / self.bytes_per_us, flops / self.flops_per_us[dtype] if flops else 0))


class Candidate:
    def __init__(self, group: Group, rates: Rates) -> None:
        self.group, self.reason, self.steps, self.floor_share = group, "", 0, 1.0
        self.problem: Json | None = None
        self.calls: list[Call] = [variant.call for variant in group.longest()[:MOST_SHAPES]]
        group.restore_mode()
        try:
            with explained(self.calls[0].place):
                if group.is_autocast:
                    raise Objection("it runs under autocast, which a problem cannot; cast the model instead")
                reference = Reference(trace := trace_call(self.calls[0]))
                dtype = next((x.dtype for x in trace.inputs.values() if x.is_floating_point()), torch.float32)
                floor = rates.floor(reference.nbytes(trace.dims), reference.flops(trace.dims), dtype)
            self.steps, self.floor_share = len(reference.lines) - 1, min(1, floor / group.longest()[0].median())
        except Refusal as refusal:
            self.reason = str(refusal)

    def saving(self, outside: list[Group]) -> float:
        return self.group.time(outside) * (1 - self.floor_share)

    def make_problem(self, request: Json) -> None:
        self.group.restore_mode()
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z\d])(?=[A-Z][a-z])", "_", self.calls[0].name)
        try:
            self.problem = draft_of_call(self.calls[0], self.calls[1:]).as_json(request) | {"name": words}
        except Refusal as refusal:
            self.reason = str(refusal)


def choose(candidates: list[Candidate], request: Json, least_saving: float) -> list[tuple[Candidate, float]]:
    """With what each could save. Time inside a chosen module counts for that one alone."""
    wanted, chosen = request["modules"], list[tuple[Candidate, float]]()
    if wanted:
        left = [each for each in candidates if each.group.is_named(wanted)]
    else:
        left = [each for each in candidates if each.steps <= MOST_STEPS]
    while (left := [each for each in left if not each.reason]) and (wanted or len(chosen) < request["top"]):
        outer = [each.group for each, _ in chosen]
        left.remove(best := max(left, key=lambda each: each.saving(outer)))
        if wanted or (best.saving(outer) > least_saving and not any(group.is_inside(best.group) for group in outer)):
            best.make_problem(request)
            chosen += [(best, best.saving(outer))] if best.problem else []
    return chosen


def serve(text: bytes) -> list[bytes]:
    request, recorder = json.loads(text), Recorder()
    run_program(request, recorder)
    groups, device = recorder.timed_groups(), recorder.device
    for name in request["modules"]:
        if not any(group.is_named([name]) for group in groups):
            raise Refusal(f"the program calls no module {name}; --module takes a name or a class from the table")
    groups = [group for i, group in enumerate(groups) if i < MOST_RANKED or group.is_named(request["modules"])]
    rates = Rates(device)
    candidates = [Candidate(group, rates) for group in groups]
    chosen = dict(choose(candidates, request, LEAST_SHARE * recorder.total_time()))

    def row(each: Candidate) -> Json:
        group, remark = each.group, each.reason
        if not remark and each not in chosen:
            is_inside = not group.time([other.group for other in chosen])
            remark = "inside another" if is_inside else f"{each.steps} steps" if each.steps > MOST_STEPS else ""
        saving = None if each.reason else chosen.get(each, each.saving([]))
        names = {"module": group.names()[0], "class": each.calls[0].name, "instances": len(group.names())}
        figures = {"calls": group.calls(), "us": group.time([]), "saving_us": saving}
        return names | figures | {"remark": remark, "problem": each.problem}

    reply = {
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "",
        "us": recorder.total_time(),
        "is_cut": recorder.is_cut,
        "has_gradients": recorder.has_gradients,
        "modules": sorted(map(row, candidates), key=lambda entry: (-(entry["saving_us"] or 0), -entry["us"])),
    }
    return [json.dumps(reply).encode()]
