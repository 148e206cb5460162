"""The two passes of NVRTC: a route's plan, and then the kernels that it names."""

import ctypes
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from typing import Any, NamedTuple

import torch

from .cache import build_once
from .cuda import Card, Kernel, Unfit, card_of, check, cuda_folders, current_device, library
from .schedule import Schedule

PLAN_ENTRY = "hone_plan_entry"
PLAN_WORDS = 1 << 23
CORES = min(len(os.sched_getaffinity(0)), 16)


class Route(NamedTuple):
    shape: list[int] | None  # None for the kernel that serves any shape
    source: str
    knobs: dict[str, int]
    plan: str = "hone_plan"

    def unit(self) -> str:
        """The text that every pass compiles."""
        knobs = "".join(f' {{"{knob}", {value}}},' for knob, value in self.knobs.items())
        return f'#define HONE_KNOB_VALUES{knobs}\n#include <hone/prelude.cuh>\n#line 1 "candidate.cu"\n{self.source}\n'


def c_strings(texts: Sequence[str]) -> Any:
    return (c_char_p * len(texts))(*(text.encode() for text in texts))


def load_kernels(cubin: bytes, symbols: list[bytes], card: Card) -> Iterator[Kernel]:
    cuda, module = library("cuda"), c_void_p()
    check(cuda.cuModuleLoadData(byref(module), cubin))
    for index, symbol in enumerate(symbols):
        function, static_bytes, address, signature = c_void_p(), c_int(), c_uint64(), (c_int * 65)()
        check(cuda.cuModuleGetFunction(byref(function), module, symbol))
        check(cuda.cuFuncGetAttribute(byref(static_bytes), 1, function))
        check(cuda.cuFuncSetAttribute(function, 8, card.shared_bytes - static_bytes.value))  # allow all shared memory
        if card.capability >= 90:
            check(cuda.cuFuncSetAttribute(function, 14, 1))  # allow clusters of 16
        check(cuda.cuModuleGetGlobal_v2(byref(address), None, module, b"hone_signature_%d" % index))
        check(cuda.cuMemcpyDtoH_v2(signature, address, c_size_t(ctypes.sizeof(signature))))
        yield Kernel(function, signature[1 : 1 + signature[0]], card.shared_bytes - static_bytes.value)


class Compiler:
    def __init__(self, headers: dict[str, str], options: list[str]) -> None:
        self.headers, self.options = headers, options
        self.built: dict[tuple[int, str, str], dict[str, Kernel | Unfit]] = {}

    def compile(self, route: Route, names: list[str], capability: int) -> bytes:
        """One pass of NVRTC: a line with the symbols of the named kernels, and then their cubin."""
        nvrtc, program, size, symbol = library("nvrtc"), c_void_p(), c_size_t(), c_char_p()
        text = route.unit()
        if PLAN_ENTRY in names:
            text += f"__global__ void {PLAN_ENTRY}(int64_t* words, const int64_t* request) "
            text += f"{{ hone::detail::run_plan({route.plan}, words, request); }}\n"
        for index, name in enumerate(names):
            text += f'extern "C" {{ __device__ auto hone_signature_{index} = '
            text += f"hone::detail::kSignature<decltype(&{name})>; }}\n"
        files, contents = c_strings(list(self.headers)), c_strings(list(self.headers.values()))
        options = [*self.options, f"--gpu-architecture=sm_{capability}{'a' if capability >= 90 else ''}"]
        options += [f"--include-path={root / part}" for root in cuda_folders() for part in ("include", "include/cccl")]

        check(nvrtc.nvrtcCreateProgram(byref(program), text.encode(), b"candidate.cu", len(files), contents, files))
        try:
            for name in names:
                check(nvrtc.nvrtcAddNameExpression(program, name.encode()))
            if nvrtc.nvrtcCompileProgram(program, len(options), c_strings(options)) != 0:
                check(nvrtc.nvrtcGetProgramLogSize(program, byref(size)))
                check(nvrtc.nvrtcGetProgramLog(program, log := ctypes.create_string_buffer(size.value)))
                raise Unfit(f"{', '.join(names)} does not compile:\n{log.value.decode(errors='replace')}")
            check(nvrtc.nvrtcGetCUBINSize(program, byref(size)))
            check(nvrtc.nvrtcGetCUBIN(program, cubin := ctypes.create_string_buffer(size.value)))
            symbols = []
            for name in names:
                check(nvrtc.nvrtcGetLoweredName(program, name.encode(), byref(symbol)))
                symbols.append(symbol.value or b"")
            return b" ".join(symbols) + b"\n" + cubin.raw
        finally:
            nvrtc.nvrtcDestroyProgram(byref(program))

    def compile_once(self, route: Route, names: list[str], capability: int) -> tuple[bytes, list[bytes]]:
        """The cubin and the symbols, from the cache if they are there."""
        major, minor = c_int(), c_int()
        check(library("nvrtc").nvrtcVersion(byref(major), byref(minor)))
        inputs = (route.unit(), route.plan, names, capability, self.headers, self.options, major.value, minor.value)
        symbols, cubin = build_once(inputs, lambda: self.compile(route, names, capability)).split(b"\n", 1)
        return cubin, symbols.split()

    def shelf(self, route: Route) -> dict[str, Kernel | Unfit]:
        """What has become of each kernel of the route that was wanted on this device."""
        return self.built.setdefault((current_device(), route.unit(), route.plan), {})

    def passes(self, wanted: Iterable[tuple[Route, set[str]]]) -> list[tuple[Route, list[str]]]:
        """Groups the kernels that are still missing. Plain ones are compiled in every pass, so they share one."""
        found: dict[tuple[object, ...], tuple[Route, list[str]]] = {}
        for route, names in wanted:
            missing = sorted(names - self.shelf(route).keys())
            groups = [[name for name in missing if "<" not in name], *([name] for name in missing if "<" in name)]
            found |= {(route.unit(), route.plan, *group): (route, group) for group in groups if group}
        return list(found.values())

    def build(self, passes: list[tuple[Route, list[str]]]) -> None:
        card = card_of(current_device())
        with ThreadPoolExecutor(CORES) as pool:
            jobs = [pool.submit(self.compile_once, route, names, card.capability) for route, names in passes]
        for (route, names), job in zip(passes, jobs, strict=True):
            try:
                self.shelf(route).update(zip(names, load_kernels(*job.result(), card), strict=True))
            except Unfit as failure:
                self.shelf(route).update(dict.fromkeys(names, failure))

    def kernels(self, route: Route, names: set[str]) -> dict[str, Kernel]:
        self.build(self.passes([(route, names)]))
        shelf, kernels = self.shelf(route), {}
        for name in names:
            if isinstance(kernel := shelf[name], Unfit):
                raise kernel
            kernels[name] = kernel
        return kernels

    def plan(self, route: Route, values: list[int], places: list[int]) -> Schedule | None:
        """The route's steps for a shape, or None if its plan declines. Tensor i comes as address places[i]."""
        card = card_of(current_device())
        words = torch.empty(PLAN_WORDS, dtype=torch.int64, device="cuda")
        request = torch.tensor([0, PLAN_WORDS, *card, *values], dtype=torch.int64, device="cuda")
        arguments = [c_uint64(words.data_ptr()), c_uint64(request.data_ptr())]
        pointers = (c_void_p * 2)(*map(ctypes.addressof, arguments))
        entry = self.kernels(route, {PLAN_ENTRY})[PLAN_ENTRY].function
        torch.cuda.synchronize()
        check(library("cuda").cuLaunchKernel(entry, 1, 1, 1, 1, 1, 1, 0, None, pointers, None))
        torch.cuda.synchronize()
        count, declined = words[:2].tolist()
        return None if declined else Schedule(words[2:count].tolist(), places, card)

    def schedule(self, route: Route, values: list[int], places: list[int]) -> Schedule | None:
        """The same, ready to run."""
        if schedule := self.plan(route, values, places):
            schedule.bind(self.kernels(route, schedule.names()))
        return schedule
