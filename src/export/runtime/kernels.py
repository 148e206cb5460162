"""The kernels that a package has for one problem, and the choice among them."""

import json
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch

from .contract import Contract
from .cuda import Unfit
from .native import LOCK, LoadedCode
from .nvrtc import PLAN_ENTRY, Nvrtc, Route, architecture


class Kernels:
    def __init__(self, folder: Path, contract: Contract, about: dict[str, Any]) -> None:
        self.folder, self.contract, self.about = folder, contract, about
        self.loaded: dict[tuple[int, int], LoadedCode] = {}  # by device and number

    def objection(self, values: dict[str, int]) -> str:
        """Why the shape is outside the range that was judged. Empty if it is inside."""
        for dim, (least, most) in self.about["range"].items():
            if not least <= values[dim] <= most:
                return f"{dim} is {values[dim]}, and the kernels were judged from {least} to {most}"
        sizes = [math.prod(tensor.size(values)) * tensor.element_bytes for tensor in self.contract.tensors]
        if 0 in sizes:
            return f"{self.contract.tensors[sizes.index(0)].name} is empty"
        if sum(sizes) > (most := self.about["most_bytes"]):
            return f"its tensors take {sum(sizes):,} bytes, and the kernels were judged up to {most:,}"
        return ""

    def teach(self, operator: int, key: list[int], values: dict[str, int], sizes: list[Sequence[int]]) -> int:
        """With the nearest route that can run the shape. Returns the bytes of scratch, or raises Unfit."""
        shape, reasons = [values[dim] for dim in self.contract.dims], []
        with LOCK:
            for number in self.nearest_first(shape):
                try:
                    code = self.code(key[0], number)
                    if (names := code.name_kernels(shape)) is not None:
                        self.add_kernels(code, key[0], number, sorted(names - code.kernels))
                        return code.teach(operator, key, shape, sizes)
                except Unfit as reason:
                    reasons.append(f" ({reason})")
        raise Unfit(f"no kernel runs the shape {values} on this card{''.join(reasons)}")

    def nearest_first(self, shape: list[int]) -> list[int]:
        routes = sorted(self.about["routes"], key=lambda route: self.contract.distance(route["shape"], shape))
        return list(dict.fromkeys(route["kernel"] for route in routes))

    def has_champion(self, device: int, values: dict[str, int]) -> bool:
        """Whether a kernel other than the general one accepts the shape."""
        shape, general = [values[dim] for dim in self.contract.dims], self.about["routes"][-1]["kernel"]
        with LOCK:
            numbers = (number for number in self.nearest_first(shape) if number != general)
            return any(self.code(device, number).name_kernels(shape) is not None for number in numbers)

    def code(self, device: int, number: int) -> LoadedCode:
        if (device, number) not in self.loaded:
            if self.has_code_for(device):
                image = (self.folder / str(number) / "0.cubin").read_bytes()
            else:
                image = self.compile(device, number, PLAN_ENTRY)[-1]
            self.loaded[device, number] = LoadedCode(device, image)
        return self.loaded[device, number]

    def add_kernels(self, code: LoadedCode, device: int, number: int, names: list[str]) -> None:
        carried = self.about["kernels"][number]["compiled"] if self.has_code_for(device) else {}
        for name in (name for name in names if name in carried):
            kernel = carried[name]
            image = (self.folder / str(number) / kernel["image"]).read_bytes()
            code.add_kernel(name, kernel["symbol"], kernel["signature"], kernel["waits"], image)
        missing = [name for name in names if name not in carried]
        with ThreadPoolExecutor() as pool:
            for name, compiled in zip(
                missing, pool.map(lambda x: self.compile(device, number, x), missing), strict=True
            ):
                code.add_kernel(name, *compiled)

    def has_code_for(self, device: int) -> bool:
        return bool(architecture(capability_of(device)) == self.about["architecture"])

    def compile(self, device: int, number: int, name: str) -> tuple[str, str, bool, bytes]:
        def text(file: str) -> str:
            return (self.folder / file).read_text(encoding="utf-8")

        kernel = self.about["kernels"][number]
        headers = {header: text(f"{number}/{header}") for header in kernel["headers"]}
        route = Route(None, text(f"{number}/candidate.cu"), headers, kernel["knobs"])
        nvrtc, capability = Nvrtc(**json.loads(text("nvrtc.json"))), capability_of(device)
        description, image = nvrtc.compile_once(route, [name], capability).split(b"\n", 1)
        (found,) = json.loads(description)
        # Before capability 90 a wait compiles to nothing, and no launch starts early.
        return found["symbol"], "hone_signature_0", found["waits"] or capability < 90, image


def capability_of(device: int) -> int:
    major, minor = torch.cuda.get_device_capability(device)
    return int(10 * major + minor)
