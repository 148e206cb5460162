"""Compiles a route's plan or kernels with the NVRTC that comes with PyTorch."""

import ctypes
import functools
import json
import re
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from typing import Any, NamedTuple

from .cache import build_once
from .cuda import Unfit, check, cuda_folders, library

PLAN_ENTRY = "hone_plan_entry"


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


def architecture(capability: int) -> str:
    return f"sm_{capability}{'a' if capability >= 90 else ''}"


class Nvrtc:
    def __init__(self, interface: dict[str, str], options: list[str]) -> None:
        """A route sees CUDA's headers, hone's `interface` and its own."""
        self.interface, self.options = interface, options

    def compile(self, route: Route, names: list[str], capability: int) -> bytes:
        """One pass of NVRTC: a line of JSON that describes the named kernels, and then their cubin."""
        nvrtc, program = library("nvrtc"), c_void_p()
        text = route.unit()
        if PLAN_ENTRY in names:
            text += f'extern "C" __global__ void {PLAN_ENTRY}(int64_t* words, const int64_t* request) '
            text += f"{{ hone::detail::run_plan({route.plan}, words, request); }}\n"
        for index, name in enumerate(names):
            text += f'extern "C" {{ __device__ auto hone_signature_{index} = '
            text += f"hone::detail::kSignature<decltype(&{name})>; }}\n"
        headers = route.headers | self.interface
        files, contents = c_strings(list(headers)), c_strings(list(headers.values()))
        options = [*self.options, f"--gpu-architecture={architecture(capability)}"]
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
