#!/usr/bin/env python3
"""A package's first call and the host's cost of a call, beside PyTorch's. It also checks each operator. Needs a GPU."""

import argparse
import importlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from common import ROOT, Workspace
from packages import install_package

PROBLEMS = ["qr", "attention", "dit_swiglu", str(ROOT / "tests/problems/rms_gate")]

# Sizes at which the GPU keeps up with the host.
INPUTS = {
    "qr": "[normal(2, 16, 16)]",
    "attention": "[*(normal(1, 1, 64, 128).bfloat16() for _ in 'qkv'), 1]",
    "dit_swiglu": "[normal(8, 512).bfloat16()]",
    "rms_gate": "[normal(8, 256).bfloat16(), normal(256).bfloat16()]",
}
FIRST_CALL = """import time, torch, shown
normal = lambda *size: torch.randn(size, device="cuda")
inputs = {inputs}
torch.cuda.synchronize()
start = time.perf_counter()
shown.{name}(*inputs)
torch.cuda.synchronize()
print(time.perf_counter() - start)"""


def normal(*size: int) -> torch.Tensor:
    return torch.randn(size, device="cuda")


def host_us(function: Callable[..., Any], inputs: list[Any]) -> float:
    """The median over short bursts, which never fill the driver's queue."""
    samples = []
    for _ in range(30):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(100):
            function(*inputs)
        samples.append((time.perf_counter() - start) * 1e4)
    return statistics.median(samples)


def check_results(shown: Any) -> None:
    """At full sizes, with transposed inputs of several batch dimensions, eagerly, compiled and in a graph."""
    functional, close = torch.nn.functional, torch.testing.assert_close
    a, x = normal(3, 5, 300, 300).mT, normal(4, 1000, 2048).bfloat16()[:, ::2]
    q, k, v = (normal(2, 3, 1000, 4, 128).bfloat16().transpose(2, 3) for _ in "qkv")
    gate = normal(2048).bfloat16()

    def work() -> list[torch.Tensor]:
        return [*shown.qr(a), shown.attention(q, k, v, 1), shown.dit_swiglu(x), shown.rms_gate(x, gate)]

    h, tau, attended, activated, gated = eager = work()
    close(torch.linalg.householder_product(h.double(), tau.double()) @ h.double().triu(), a.double(), rtol=0, atol=5e-5)
    wanted = functional.scaled_dot_product_attention(*(t.flatten(0, 1).float() for t in (q, k, v)), is_causal=True)
    close(attended.flatten(0, 1).float(), wanted, rtol=0.02, atol=0.02)
    close(activated, (functional.silu(x[..., :1024].float()) * x[..., 1024:]).bfloat16())
    close(gated, (functional.rms_norm(x.float(), [2048], eps=1e-6) * gate.float().sigmoid()).bfloat16())
    close(torch.compile(work, fullgraph=True)(), eager, rtol=0, atol=0)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        captured = work()
    graph.replay()
    close(captured, eager, rtol=0, atol=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweep", default="64")
    space, start = Workspace().share_cache(), time.monotonic()
    site = install_package(space, "shown", PROBLEMS, "--sweep", parser.parse_args().sweep)
    print((space.path / "log").read_text(), f"Exported, built and installed in {time.monotonic() - start:.0f} s")
    sys.path.insert(0, str(site))
    shown = importlib.import_module("shown")
    check_results(shown)

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print("| Operator | Shapes judged | First call, s | A call, µs | torch.ops, µs | torch.add, µs |")
    for name, text in INPUTS.items():
        inputs, op = eval(text), getattr(torch.ops.shown, name).default
        torch.library.opcheck(op, inputs)
        command = [sys.executable, "-c", FIRST_CALL.format(name=name, inputs=text)]
        first = float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(site)}))
        costs = host_us(getattr(shown, name), inputs), host_us(op, inputs), host_us(torch.add, [inputs[0]] * 2)
        judged = shown.about()["operators"][name]["sweep"]["judged"]
        print(f"| `{name}` | {judged} | {first:.3f} | {' | '.join(f'{us:.1f}' for us in costs)} |")


if __name__ == "__main__":
    main()
