"""Times and checks one implementation of `hone replay --against`, with the problem's own generator and checker.

usage: python3 compare.py FOLDER IMPLEMENTATION
FOLDER holds export.py and task.json, and gets a line in results.jsonl for each case that has none yet. An
implementation is a leaderboard file, or the name of a function such as torch.geqrf.
"""

import ctypes
import fcntl
import importlib.util
import json
import math
import os
import pkgutil
import statistics
import sys
import time
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

TIMED_BYTES, MOST_CALLS = 256 << 20, 50  # the board's
CHECKER_WORDS, SHARE_WORDS = 320, 64  # behind the shares, a checker may say where a result is wrong
MOST_SAMPLES, PATIENCE = 100, 0.2  # a slow implementation gets fewer calls and samples


def load_file(path: Path, name: str) -> Any:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def load_implementation(name: str) -> Callable[[Any], Any]:
    if not name.endswith(".py"):
        function = pkgutil.resolve_name(name)
        return lambda data: function(*data) if isinstance(data, tuple) else function(data)
    sys.path.insert(0, str(Path(name).parent))
    if importlib.util.find_spec("task") is None:  # a board supplies this module, for type annotations
        sys.modules["task"] = task = types.ModuleType("task")
        vars(task).update(input_t=Any, output_t=Any)
    kernel: Callable[[Any], Any] = load_file(Path(name), "submission").custom_kernel
    return kernel


class CaseChecker:
    """One case: its inputs, and the problem's verdict on outputs."""

    def __init__(self, export: Any, task: dict[str, Any], case: dict[str, Any]) -> None:
        contract, compiler = export.CONTRACT, export.ROUTER.compiler
        self.task, self.tensors = task, contract.tensors
        self.sizes = dict(zip(contract.dims, case["shape"], strict=True))
        self.inputs = [tensor for tensor in self.tensors if tensor.is_input()]
        self.outputs = [tensor for tensor in self.tensors if not tensor.is_input()]
        self.request = json.loads(case["request"]) if "request" in case else None  # of a problem in PyTorch
        if self.request:
            self.reference = importlib.import_module("hone_reference")
            return

        def schedule(function: str, values: list[int], buffers: int) -> Any:
            route = export.Route(None, task["source"], task["headers"], task["knobs"], function)
            plan = compiler.plan(route, values)
            kernels = compiler.kernels(route, plan.kernels())
            return export.Schedule(plan, kernels, list(range(buffers)), keeps_scratch=True)

        self.generator = schedule("hone_generate", case["generate"], len(self.inputs) + 1)
        self.checker = schedule("hone_check", case["check"], len(self.tensors) + 1)

    def size(self, tensor: Any) -> list[int]:
        return list(tensor.size(self.sizes))

    def generate(self, seed: int) -> dict[str, torch.Tensor]:
        """The tensors that a call takes. The same seed gives every implementation the same inputs."""
        given = [tensor for tensor in self.tensors if tensor.kind != "new output"]
        made = {tensor.name: torch.empty(self.size(tensor), dtype=tensor.dtype, device="cuda") for tensor in given}
        if self.request:
            inputs = self.reference.generate(self.request, self.task["seed"] + seed)
            made |= {tensor.name: x for tensor, x in zip(self.inputs, inputs, strict=True)}
        else:
            state = torch.tensor([self.task["seed"] + seed], dtype=torch.int64, device="cuda")
            self.generator.run([made[tensor.name].data_ptr() for tensor in self.inputs] + [state.data_ptr()])
        for tensor in given[len(self.inputs) :]:
            made[tensor.name].view(-1).view(torch.uint8).fill_(0xFF)
        return made

    def argument(self, made: dict[str, torch.Tensor]) -> Any:
        numbers = self.sizes | {x.name: made[x.name].item() for x in self.inputs if x.kind == "scalar"}
        values = tuple(numbers[name] if name in numbers else made[name] for name in self.task["takes"])
        return values if len(values) > 1 else values[0]

    def grade(self, seed: int, made: dict[str, torch.Tensor], returned: Any) -> tuple[float, float]:
        """The largest share of a bound, and the error if the problem is lossy."""
        names = self.task["returns"]
        found = made | dict(zip(names, returned if len(names) > 1 else [returned][: len(names)], strict=True))
        original = self.generate(seed)  # the implementation may have changed its own copy
        tensors = [original[tensor.name] for tensor in self.inputs]
        for tensor in self.outputs:
            x = found[tensor.name]
            if list(x.shape) != self.size(tensor) or x.dtype != tensor.dtype or not x.is_cuda:
                raise ValueError(f"{tensor.name} is {x.dtype} {list(x.shape)} on {x.device}")
            tensors.append(x.contiguous())
        if self.request:
            return self.reference.share(self.request, tensors[: len(self.inputs)], tensors[len(self.inputs) :]), 0
        if any(x.float().isnan().any() for x in tensors[len(self.inputs) :]):
            return math.inf, math.inf
        count = self.task["residuals"]
        shares = torch.zeros([CHECKER_WORDS], dtype=torch.float64, device="cuda")
        shares[:SHARE_WORDS] = math.nan
        self.checker.run([x.data_ptr() for x in (*tensors, shares)])
        shares = shares.nan_to_num(math.inf, math.inf)
        return float(shares[:count].max()), float(shares[count])


def time_calls(kernel: Callable[[Any], Any], arguments: list[Any]) -> tuple[float, list[Any]]:
    """Seconds for each call, as the board measures: back to back between two events, after a flush of L2."""
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    torch.cuda.synchronize()
    torch.empty(TIMED_BYTES, dtype=torch.uint8, device="cuda").fill_(42)
    start.record()
    outputs = [kernel(argument) for argument in arguments]
    end.record()
    torch.cuda.synchronize()
    return start.elapsed_time(end) / 1e3 / len(arguments), outputs


def measure(kernel: Callable[[Any], Any], checker: CaseChecker) -> dict[str, Any]:
    made = [checker.generate(0)]
    time_calls(kernel, [checker.argument(checker.generate(0))])  # compiles and loads
    seconds, outputs = time_calls(kernel, [checker.argument(made[0])])
    samples = [seconds]
    if seconds < PATIENCE:
        input_bytes = sum(made[0][tensor.name].nbytes for tensor in checker.inputs)
        calls = max(1, min(MOST_CALLS, TIMED_BYTES // input_bytes, int(PATIENCE / seconds)))
        made = [checker.generate(seed) for seed in range(calls)]
        arguments, samples, deadline = [checker.argument(tensors) for tensors in made], [], time.monotonic() + PATIENCE
        for _ in range(2):  # fills PyTorch's allocator, which the board's hundreds of repeats hide
            seconds, outputs = time_calls(kernel, arguments)
        while len(samples) < 3 or (len(samples) < MOST_SAMPLES and time.monotonic() < deadline):
            seconds, outputs = time_calls(kernel, arguments)
            samples.append(seconds)
        if any(tensor.kind == "inout" for tensor in checker.inputs):  # those have been updated again and again
            made = [checker.generate(seed) for seed in range(calls)]
            outputs = [kernel(checker.argument(tensors)) for tensors in made]
    grades = [checker.grade(seed, made[seed], output) for seed, output in enumerate(outputs)]
    use, loss = (min(max(column), 1e300) for column in zip(*grades, strict=True))
    result = {"us": 1e6 * statistics.mean(samples), "samples": len(samples), "gate_use": use}
    return result | {"loss": loss} if checker.task["lossy"] else result


def lock_gpu(export: Any) -> None:
    """Waits for hone's workers, which take the same lock, and holds it until this process ends."""
    identity = ctypes.create_string_buffer(16)
    export.check(export.library("cuda").cuDeviceGetUuid_v2(identity, torch.cuda.current_device()))
    fcntl.flock(os.open(f"/tmp/hone-gpu-{identity.raw.hex()}.lock", os.O_RDONLY | os.O_CREAT, 0o666), fcntl.LOCK_EX)


def main(folder: Path, implementation: str) -> None:
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU")
    task = json.loads((folder / "task.json").read_text(encoding="utf-8"))
    sys.path.insert(0, str(folder / "modules"))
    export = load_file(folder / "export.py", "hone_export")
    torch.cuda.synchronize()
    lock_gpu(export)
    kernel, device = load_implementation(implementation), torch.cuda.get_device_name()
    done = len((folder / "results.jsonl").read_bytes().splitlines())
    with (folder / "results.jsonl").open("a", buffering=1) as results:
        for case in task["cases"][done:]:
            try:
                result = measure(kernel, CaseChecker(export, task, case))
            except Exception as error:
                result = {"error": f"{type(error).__name__}: {error}"}
            print(json.dumps(result | {"device": device}), file=results)
            torch.cuda.synchronize()  # after a fault this ends the process, and the next case gets a new one


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
