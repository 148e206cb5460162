"""Times the reference of a problem.py as its user would run it: in the inputs' own types, eager or compiled."""

import functools
import importlib
import json
import statistics
import struct
import time
from collections.abc import Callable
from typing import Any

import torch

hone: Any = importlib.import_module("hone_reference")

FLUSHED_BYTES = 256 << 20
LEAST_SAMPLES, MOST_SAMPLES, PATIENCE = 3, 25, 0.5
CYCLES_PER_SECOND = 2e9


def time_row(calls: list[Callable[[], Any]], head_start: float) -> tuple[float, float]:
    """The µs of one call on the GPU, and the seconds that the host takes for all.

    The GPU first idles for `head_start` seconds, so that it need not wait for Python, as it does not for a plan.
    """
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    torch.cuda._sleep(int(head_start * CYCLES_PER_SECOND))
    torch.empty(FLUSHED_BYTES, dtype=torch.uint8, device=hone.DEVICE).fill_(42)
    start.record()
    began = time.perf_counter()
    for call in calls:
        call()
    end.record()
    host = time.perf_counter() - began
    end.synchronize()
    return 1e3 * start.elapsed_time(end) / len(calls), host


def prepare(request: dict[str, Any], count: int, is_compiled: bool) -> list[Callable[[], Any]]:
    draws = [hone.copies_of(hone.generate(request, seed), request["inputs"]) for seed in range(count)]
    reference = hone.problem.reference
    try:
        hone.call(reference, draws[0], request["values"])
    except RuntimeError:  # it is written for the wide types that the judge gives it
        draws = [[hone.widened([x])[0] if torch.is_tensor(x) else x for x in draw] for draw in draws]
    numbers = {i: x for i, x in enumerate(draws[0]) if not torch.is_tensor(x)}  # a new one would compile anew
    named = hone.values_for(reference, draws[0], request["values"])
    function = torch.compile(reference, dynamic=False) if is_compiled else reference
    return [functools.partial(function, *(numbers.get(i, x) for i, x in enumerate(draw)), **named) for draw in draws]


def serve_time(text: bytes, count: bytes, compiled: bytes) -> list[bytes]:
    if compiled:
        torch.compiler.reset()  # after a few shapes it would stop compiling
        importlib.import_module("torch._inductor.config").compile_threads = 1  # type: ignore[attr-defined]
    torch.backends.cudnn.allow_tf32 = True  # PyTorch's default, which the judge has turned off
    try:
        calls = prepare(json.loads(text), int(count), bool(compiled))
        with torch.set_grad_enabled(hone.problem.reference in hone.needs_autograd):
            time_row(calls, 0)
            host, deadline, samples = time_row(calls, 0)[1], time.monotonic() + PATIENCE, list[float]()
            while len(samples) < LEAST_SAMPLES or (len(samples) < MOST_SAMPLES and time.monotonic() < deadline):
                samples.append(time_row(calls, min(1.5 * host, PATIENCE / 5))[0])
    finally:
        torch.backends.cudnn.allow_tf32 = False
    del calls
    torch.cuda.empty_cache()
    return [struct.pack("d", statistics.median(samples))]
