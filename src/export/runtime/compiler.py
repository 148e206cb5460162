"""The two passes of NVRTC: a route's plan, and then the kernels that it names."""

import ctypes
import functools
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from typing import Any, NamedTuple

import torch

from .cache import build_once
from .cuda import Card, Kernel, Unfit, card_of, check, cuda_folders, current_device, library
from .plan import Plan, PlanDecoder
from .plan_format import MOST_ARGUMENTS, MOST_WORDS, PARAMETER_KIND_UNIT, Header, Request, Role

PLAN_ENTRY = "hone_plan_entry"
CORES = min(len(os.sched_getaffinity(0)), 16)

# From cuda.h.
THREADS_PER_BLOCK, STATIC_SHARED_BYTES, DYNAMIC_SHARED_BYTES, ALLOW_LARGE_CLUSTERS = 0, 1, 8, 14


class Route(NamedTuple):
    shape: list[int] | None  # None for the kernel that serves any shape
    source: str
    headers: dict[str, str]  # its own, which another route may have in another version
    knobs: dict[str, int]
    plan: str = "hone_plan"

    def unit(self) -> str:
        """The text that every pass compiles."""
        knobs = "".join(f' {{"{knob}", {value}}},' for knob, value in self.knobs.items())
        return f'#define HONE_KNOB_VALUES{knobs}\n#include <hone/prelude.cuh>\n#line 1 "candidate.cu"\n{self.source}\n'

    def identity(self) -> tuple[object, ...]:
        """Equal for routes that compile to the same code."""
        return self.source, tuple(self.headers.items()), tuple(self.knobs.items()), self.plan


def c_strings(texts: Sequence[str]) -> Any:
    return (c_char_p * len(texts))(*(text.encode() for text in texts))


@functools.cache
def nvrtc_version() -> tuple[int, int]:
    check(library("nvrtc").nvrtcVersion(byref(major := c_int()), byref(minor := c_int())))
    return major.value, minor.value


def nvrtc_output(program: c_void_p, kind: str) -> bytes:
    check(getattr(library("nvrtc"), f"nvrtcGet{kind}Size")(program, byref(size := c_size_t())))
    check(getattr(library("nvrtc"), f"nvrtcGet{kind}")(program, output := ctypes.create_string_buffer(size.value)))
    return output.raw


def describe_kernel(symbol: str, ptx: str, log: str) -> dict[str, Any]:
    code = re.split(r"\.(?:entry|func)\s", ptx.partition(f".entry {symbol}(")[2])[0]
    noted = re.findall(r"^ptxas (?:warning|info.*Performance).*", log, re.MULTILINE)
    return {"symbol": symbol, "waits": "griddepcontrol.wait" in code, "warnings": noted}


def load_kernels(compiled: bytes, card: Card) -> Iterator[Kernel]:
    cuda, module, (descriptions, cubin) = library("cuda"), c_void_p(), compiled.split(b"\n", 1)
    check(cuda.cuModuleLoadData(byref(module), cubin))
    for index, kernel in enumerate(json.loads(descriptions)):
        check(cuda.cuModuleGetFunction(byref(function := c_void_p()), module, kernel["symbol"].encode()))
        check(cuda.cuFuncGetAttribute(byref(threads := c_int()), THREADS_PER_BLOCK, function))
        check(cuda.cuFuncGetAttribute(byref(static_bytes := c_int()), STATIC_SHARED_BYTES, function))
        shared_bytes = card.shared_bytes - static_bytes.value
        check(cuda.cuFuncSetAttribute(function, DYNAMIC_SHARED_BYTES, shared_bytes))
        if card.capability >= 90:
            check(cuda.cuFuncSetAttribute(function, ALLOW_LARGE_CLUSTERS, 1))
        address, signature = c_uint64(), (c_int * (1 + MOST_ARGUMENTS))()
        check(cuda.cuModuleGetGlobal_v2(byref(address), None, module, b"hone_signature_%d" % index))
        check(cuda.cuMemcpyDtoH_v2(signature, address, c_size_t(ctypes.sizeof(signature))))
        parameters = [divmod(code, PARAMETER_KIND_UNIT) for code in signature[1 : 1 + signature[0]]]
        yield Kernel(function, parameters, threads.value, shared_bytes, kernel["waits"], kernel["warnings"])


class Compiler:
    def __init__(self, interface: dict[str, str], options: list[str]) -> None:
        """A route sees CUDA's headers, hone's `interface` and its own."""
        self.interface, self.options = interface, options
        self.built: dict[tuple[object, ...], dict[str, Kernel | Unfit]] = {}

    def compile(self, route: Route, names: list[str], capability: int) -> bytes:
        """One pass of NVRTC: a line of JSON that describes the named kernels, and then their cubin."""
        nvrtc, program = library("nvrtc"), c_void_p()
        text = route.unit()
        if PLAN_ENTRY in names:
            text += f"__global__ void {PLAN_ENTRY}(int64_t* words, const int64_t* request) "
            text += f"{{ hone::detail::run_plan({route.plan}, words, request); }}\n"
        for index, name in enumerate(names):
            text += f'extern "C" {{ __device__ auto hone_signature_{index} = '
            text += f"hone::detail::kSignature<decltype(&{name})>; }}\n"
        headers = route.headers | self.interface
        files, contents = c_strings(list(headers)), c_strings(list(headers.values()))
        options = [*self.options, f"--gpu-architecture=sm_{capability}{'a' if capability >= 90 else ''}"]
        options += [f"--include-path={root / part}" for root in cuda_folders() for part in ("include", "include/cccl")]
        if nvrtc_version() >= (12, 9):
            options.append("--no-cache")  # a hit in NVRTC's own cache lacks the assembler's warnings

        check(nvrtc.nvrtcCreateProgram(byref(program), text.encode(), b"candidate.cu", len(files), contents, files))
        try:
            for name in names:
                check(nvrtc.nvrtcAddNameExpression(program, name.encode()))
            failed = nvrtc.nvrtcCompileProgram(program, len(options), c_strings(options))
            log = nvrtc_output(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
            if failed:
                raise Unfit(f"{', '.join(names)} does not compile:\n{log}")
            ptx, descriptions = nvrtc_output(program, "PTX").decode(errors="replace"), []
            for name in names:
                check(nvrtc.nvrtcGetLoweredName(program, name.encode(), byref(symbol := c_char_p())))
                descriptions.append(describe_kernel((symbol.value or b"").decode(), ptx, log))
            return json.dumps(descriptions).encode() + b"\n" + nvrtc_output(program, "CUBIN")
        finally:
            nvrtc.nvrtcDestroyProgram(byref(program))

    def compile_once(self, route: Route, names: list[str], capability: int) -> bytes:
        """The same, from the cache if it is there."""
        inputs = (route.identity(), names, capability, self.interface, self.options, nvrtc_version())
        return build_once(inputs, lambda: self.compile(route, names, capability))

    def results(self, route: Route) -> dict[str, Kernel | Unfit]:
        """What has become of each kernel of the route that was wanted on this device."""
        return self.built.setdefault((current_device(), *route.identity()), {})

    def passes(self, wanted: Iterable[tuple[Route, set[str]]]) -> list[tuple[Route, list[str]]]:
        """Groups the kernels that are still missing. Plain ones are compiled in every pass, so they share one."""
        found: dict[tuple[object, ...], tuple[Route, list[str]]] = {}
        for route, names in wanted:
            missing = sorted(names - self.results(route).keys())
            groups = [[name for name in missing if "<" not in name], *([name] for name in missing if "<" in name)]
            found |= {(route.identity(), *group): (route, group) for group in groups if group}
        return list(found.values())

    def build(self, passes: list[tuple[Route, list[str]]]) -> None:
        card = card_of(current_device())
        with ThreadPoolExecutor(CORES) as pool:
            jobs = [pool.submit(self.compile_once, route, names, card.capability) for route, names in passes]
        for (route, names), job in zip(passes, jobs, strict=True):
            try:
                self.results(route).update(zip(names, load_kernels(job.result(), card), strict=True))
            except Unfit as failure:
                self.results(route).update(dict.fromkeys(names, failure))

    def kernels(self, route: Route, names: set[str]) -> dict[str, Kernel]:
        self.build(self.passes([(route, names)]))
        results, kernels = self.results(route), {}
        for name in names:
            if isinstance(kernel := results[name], Unfit):
                raise kernel
            kernels[name] = kernel
        return kernels

    def plan(self, route: Route, values: list[int]) -> Plan | None:
        """The route's steps for a shape, or None if its plan declines."""
        card = card_of(current_device())
        head = Request(
            role=int(Role.SOLVE),
            most_words=MOST_WORDS,
            capability=card.capability,
            multiprocessors=card.multiprocessors,
            shared_bytes=card.shared_bytes,
            l2_bytes=card.l2_bytes,
        )
        words = torch.empty(MOST_WORDS, dtype=torch.int64, device="cuda")
        request = torch.tensor([*head, *values], dtype=torch.int64, device="cuda")
        arguments = [c_uint64(words.data_ptr()), c_uint64(request.data_ptr())]
        pointers = (c_void_p * 2)(*map(ctypes.addressof, arguments))
        entry = self.kernels(route, {PLAN_ENTRY})[PLAN_ENTRY].function
        torch.cuda.synchronize()
        check(library("cuda").cuLaunchKernel(entry, 1, 1, 1, 1, 1, 1, 0, None, pointers, None))
        torch.cuda.synchronize()
        header = Header(*words[: len(Header._fields)].tolist())
        return PlanDecoder(words[: header.words].tolist()).plan()
