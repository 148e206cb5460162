"""CUDA kernels, and the small runtime that compiles and launches them.

On the first call for a shape, NVRTC compiles the plan of the nearest route. The plan runs once, as a one-thread kernel,
and lists its steps; NVRTC then compiles the kernels that it named. Every call issues those steps in order on the GPU's
default queue and computes its outputs anew. Only compiled code and scratch memory are kept between calls.
Compiled code is also kept in ~/.cache/hone, which is safe to delete.
"""

import contextlib
import ctypes
import functools
import hashlib
import math
import os
import struct
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path
from typing import Any, Literal, NamedTuple

import torch

PLAN_ENTRY = "hone_plan_entry"
PLAN_WORDS = 1 << 23
F32, F64, F16, BF16 = 1, 2, 3, 4
ELEMENT_BYTES = [1, 4, 8, 2, 2, 1, 1, 1, 2, 2, 4, 4, 8, 8, 1]
CLUSTER_SHAPE, DEPENDENT_LAUNCH = 4, 6  # the driver's launch attributes
SHAPES_KEPT = 16
CORES = min(len(os.sched_getaffinity(0)), 16)
CUBINS = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "hone" / "cubins"

try:  # what torch.compile's own code calls: the same allocator, without the dispatcher's microsecond
    allocate, current_device = torch._C._dynamo.guards._empty_strided_cuda, torch._C._cuda_getDevice
except AttributeError:
    current_device = torch.cuda.current_device

    def allocate(size: tuple[int, ...], strides: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
        return torch.empty_strided(size, strides, dtype=dtype, device="cuda")


class Tensor(NamedTuple):
    name: str
    dtype: torch.dtype
    dims: list[str]
    kind: Literal["input", "given output", "new output"]


class Route(NamedTuple):
    shape: list[int] | None  # None for the kernel that serves any shape
    source: str
    knobs: dict[str, int]
    plan: str = "hone_plan"

    def unit(self) -> str:
        """The text that every pass compiles."""
        knobs = "".join(f' {{"{knob}", {value}}},' for knob, value in self.knobs.items())
        return f'#define HONE_KNOB_VALUES{knobs}\n#include <hone/prelude.cuh>\n#line 1 "candidate.cu"\n{self.source}\n'


class Card(NamedTuple):
    """What a plan sees of the GPU."""

    capability: int
    multiprocessors: int
    shared_bytes: int
    l2_bytes: int


class Kernel(NamedTuple):
    function: c_void_p
    parameters: list[int]  # a code for each one's type
    most_shared_bytes: int


class Unfit(Exception):
    """A route accepts the shape, but cannot run on this card."""


class LaunchConfig(ctypes.Structure):
    _fields_ = (
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
        ("shared_bytes", c_uint),
        ("queue", c_void_p),  # null: the default one
        ("attributes", c_char_p),
        ("attribute_count", c_uint),
    )


@functools.cache
def cuda_folders() -> list[Path]:
    """Where CUDA may be: in the wheels beside PyTorch, or in a toolkit."""
    wheels = [folder for entry in sys.path for folder in sorted(Path(entry).glob("nvidia/*"), reverse=True)]
    return [*wheels, Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))]


@functools.cache
def library(name: str) -> ctypes.CDLL:
    file = "libcuda.so.1" if name == "cuda" else f"lib{name}.so.{str(torch.version.cuda).split('.')[0]}"
    found = [path for folder in cuda_folders() for path in folder.glob(f"lib*/{file}")]
    return ctypes.CDLL(str(found[0]) if found else file)


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"a CUDA call failed with status {status}")


@functools.cache
def card_of(device: int) -> Card:
    values = [c_int() for _ in range(5)]
    for value, attribute in zip(values, (75, 76, 16, 97, 38), strict=True):
        check(library("cuda").cuDeviceGetAttribute(byref(value), attribute, device))
    major, minor, *sizes = (value.value for value in values)
    return Card(10 * major + minor, *sizes)


@functools.cache
def blas_handle(device: int, thread: int) -> c_void_p:
    handle = c_void_p()
    check(library("cublas").cublasCreate_v2(byref(handle)))
    return handle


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

    def compile(self, route: Route, names: list[str], capability: int) -> tuple[bytes, list[bytes]]:
        """One pass of NVRTC: a cubin with the named kernels, and their symbols."""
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
            return cubin.raw, symbols
        finally:
            nvrtc.nvrtcDestroyProgram(byref(program))

    def compile_once(self, route: Route, names: list[str], capability: int) -> tuple[bytes, list[bytes]]:
        """The same, through a file that later processes find. A folder that cannot be written only costs time."""
        major, minor = c_int(), c_int()
        check(library("nvrtc").nvrtcVersion(byref(major), byref(minor)))
        inputs = (route.unit(), route.plan, names, capability, self.headers, self.options, major.value, minor.value)
        file = CUBINS / hashlib.sha256(repr(inputs).encode()).hexdigest()
        with contextlib.suppress(OSError, ValueError):
            digest, listed, cubin = file.read_bytes().split(b"\n", 2)
            if digest == hashlib.sha256(listed + cubin).hexdigest().encode():
                return cubin, listed.split()
        cubin, symbols = self.compile(route, names, capability)
        with contextlib.suppress(OSError):
            CUBINS.mkdir(parents=True, exist_ok=True)
            listed = b" ".join(symbols)
            file.write_bytes(b"\n".join([hashlib.sha256(listed + cubin).hexdigest().encode(), listed, cubin]))
        return cubin, symbols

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

    def plan(self, route: Route, values: list[int], places: list[int]) -> "Schedule | None":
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

    def schedule(self, route: Route, values: list[int], places: list[int]) -> "Schedule | None":
        """The same, ready to run."""
        if schedule := self.plan(route, values, places):
            schedule.bind(self.kernels(route, schedule.names()))
        return schedule


class Schedule:
    """A plan as a list of driver calls, with everything packed but the addresses of the caller's tensors."""

    def __init__(self, words: list[int], places: list[int], card: Card) -> None:
        self.words, self.places, self.card = iter(words), places, card
        self.scratch_bytes: list[int] = []
        self.addresses: dict[tuple[int, int], c_uint64] = {}  # by buffer and offset
        self.tensor_maps: dict[tuple[int, ...], Any] = {}
        self.first_calls: list[tuple[Any, tuple[Any, ...]]] = []
        self.calls: list[tuple[Any, tuple[Any, ...]]] = []
        self.launches: list[tuple[str, int, c_void_p, list[Any], Any]] = []
        self.steps = 0
        for record in self.words:
            (self.read_scratch, self.read_launch, self.read_gemm)[record]()

    def names(self) -> set[str]:
        return {name for name, *_ in self.launches}

    def bind(self, kernels: dict[str, Kernel]) -> None:
        """Gives the steps their code and their scratch."""
        for name, shared_bytes, function, values, pointers in self.launches:
            if shared_bytes > kernels[name].most_shared_bytes:
                raise Unfit(f"{name} needs more shared memory than the card has")
            function.value = kernels[name].function.value
            for i, parameter in enumerate(kernels[name].parameters):
                if isinstance(values[i], int | float):
                    values[i] = {F32: ctypes.c_float, F64: ctypes.c_double}.get(parameter, c_int64)(values[i])
                pointers[i] = ctypes.addressof(values[i])
        self.scratch = [allocate((max(size, 1),), (1,), torch.uint8) for size in self.scratch_bytes]
        self.updates = []
        for (buffer, offset), address in self.addresses.items():
            if buffer < len(self.places):
                self.updates.append((address, self.places[buffer], offset))
            else:
                address.value = self.scratch[buffer - len(self.places)].data_ptr() + offset
        for call, arguments in self.first_calls:
            check(call(*arguments))

    def run(self, addresses: list[int]) -> None:
        for address, place, offset in self.updates:
            address.value = addresses[place] + offset
        for function, arguments in self.calls:
            if status := function(*arguments):
                check(status)

    def require_hopper(self, feature: str) -> None:
        if self.card.capability < 90:
            raise Unfit(f"{feature} need compute capability 9.0")

    def take(self, count: int) -> list[int]:
        return [next(self.words) for _ in range(count)]

    def take_real(self) -> float:
        return float(struct.unpack("d", struct.pack("q", next(self.words)))[0])

    def address(self, buffer: int, offset: int) -> c_uint64:
        return self.addresses.setdefault((buffer, offset), c_uint64())

    def take_tensor_map(self) -> Any:
        self.require_hopper("tensor maps")
        element, _, buffer, offset, rank = self.take(5)
        sizes, strides, box, swizzle = self.take(rank), self.take(rank - 1), self.take(rank), next(self.words)
        key = (element, buffer, offset, *sizes, *strides, *box, swizzle)
        if key not in self.tensor_maps:
            memory = ctypes.create_string_buffer(192)
            self.tensor_maps[key] = aligned = (ctypes.c_char * 128).from_buffer(memory, -ctypes.addressof(memory) % 64)
            kind = {1: 0, 2: 1, 4: 2, 8: 4}[ELEMENT_BYTES[element]]  # only the size matters for a plain copy
            extents = (c_uint64 * rank)(*sizes), (c_uint64 * rank)(*strides), (c_uint * rank)(*box)
            modes = (c_uint * rank)(*[1] * rank), 0, (swizzle // 32).bit_length(), 2, 0
            arguments = (aligned, kind, rank, self.address(buffer, offset), *extents, *modes)
            calls = self.calls if buffer < len(self.places) else self.first_calls
            calls.append((library("cuda").cuTensorMapEncodeTiled, arguments))
        return self.tensor_maps[key]

    def read_scratch(self) -> None:
        self.scratch_bytes.append(next(self.words))

    def read_launch(self) -> None:
        length = next(self.words)
        name = b"".join(struct.pack("q", word) for word in self.take((length + 7) // 8))[:length].decode()
        if template := self.take(next(self.words)):
            name += f"<{', '.join(map(str, template))}>"
        grid, block, cluster = self.take(3), self.take(3), self.take(3)
        shared_bytes, dependent, count = self.take(3)
        readers = (lambda: self.address(*self.take(4)[2:]), self.words.__next__, self.take_real, self.take_tensor_map)
        values = [readers[next(self.words)]() for _ in range(count)]

        attributes = []
        if math.prod(cluster) > 1:
            self.require_hopper("clusters")
            attributes.append(struct.pack("q3I52x", CLUSTER_SHAPE, *cluster))
        if dependent and self.card.capability >= 90 and self.steps > 0:  # a first step waits for the caller's work
            attributes.append(struct.pack("qi60x", DEPENDENT_LAUNCH, 1))
        config = LaunchConfig(tuple(grid), tuple(block), shared_bytes, None, b"".join(attributes), len(attributes))
        function, pointers = c_void_p(), (c_void_p * count)()
        self.launches.append((name, shared_bytes, function, values, pointers))
        self.calls.append((library("cuda").cuLaunchKernelEx, (byref(config), function, pointers, None)))
        self.steps += 1

    def read_gemm(self) -> None:
        m, n, k, batch, compute = self.take(5)
        alpha, beta = (byref((ctypes.c_double if compute == 2 else ctypes.c_float)(self.take_real())) for _ in "ab")
        operands, transposed = [], []
        for _ in "abc":
            element, _read_only, buffer, offset, row_stride, batch_stride, flag = self.take(7)
            kind = {F32: 0, F64: 1, F16: 2, BF16: 14}[element]
            operands.append((self.address(buffer, offset), kind, row_stride, c_int64(batch_stride)))
            transposed.append(flag)
        a, b, c = operands
        # cuBLAS is column-major, where the same memory holds c' = b' a'.
        sizes = (blas_handle(current_device(), threading.get_ident()), transposed[1], transposed[0], n, m, k)
        arguments = (*sizes, alpha, *b, *a, beta, *c, batch, (68, 77, 70)[compute], -1)
        self.calls.append((library("cublas").cublasGemmStridedBatchedEx, arguments))
        self.steps += 1


class Solver(threading.local):
    """Each thread has schedules of its own, since a schedule holds the scratch and the addresses of a call."""

    def __init__(
        self,
        dims: list[str],
        batch_dim: str,
        tensors: list[Tensor],
        routes: list[Route],
        pinned: list[list[int]],
        compiler: Compiler,
    ) -> None:
        self.dims, self.batch_dim, self.tensors = dims, batch_dim, tensors
        self.given = [tensor for tensor in tensors if tensor.kind != "new output"]
        self.new = [tensor for tensor in tensors if tensor.kind == "new output"]
        self.places = [(self.given + self.new).index(tensor) for tensor in tensors]
        self.routes, self.pinned, self.compiler = routes, pinned, compiler
        self.prepare = functools.lru_cache(SHAPES_KEPT)(self.make_schedule)

    def solve(self, *given: torch.Tensor) -> list[torch.Tensor]:
        """Takes the inputs and the given outputs, and returns the new ones. A small kernel waits for every line."""
        device = current_device()
        key, addresses, outputs = [device], [], []
        for x in given:
            address = x.data_ptr()
            if address % 16 or x.get_device() != device or not x.is_contiguous():
                return self.solve_with_copies(given)
            key += x.shape, x.dtype
            addresses.append(address)
        run, layouts = self.prepare(*key)
        for size, strides, dtype in layouts:
            outputs.append(x := allocate(size, strides, dtype))
            addresses.append(x.data_ptr())
        run(addresses)
        return outputs

    def solve_with_copies(self, given: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """Kernels use 16-byte accesses on row-major data, and run on the current device."""
        if not given[0].is_cuda or any(x.device != given[0].device for x in given):
            raise ValueError(f"the tensors must be on one CUDA device, not on {[str(x.device) for x in given]}")
        dense = [x if x.is_contiguous() and x.data_ptr() % 16 == 0 else x.new_empty(x.shape).copy_(x) for x in given]
        with torch.cuda.device(given[0].device):
            outputs = self.solve(*dense)
        for tensor, x, copy in zip(self.given, given, dense, strict=True):
            if tensor.kind == "given output" and copy is not x:
                x.copy_(copy)
        return outputs

    def read_shape(self, sizes: Sequence[Sequence[int]], dtypes: Sequence[torch.dtype]) -> dict[str, int]:
        values: dict[str, int] = {}
        for tensor, size in zip(reversed(self.given), reversed(sizes), strict=True):
            values |= {dim: length for dim, length in zip(tensor.dims, size, strict=False) if dim in self.dims}
        for tensor, size, dtype in zip(self.given, sizes, dtypes, strict=True):
            fits = len(values) == len(self.dims) and list(size) == [evaluate(dim, values) for dim in tensor.dims]
            if not fits or dtype != tensor.dtype:
                raise ValueError(
                    f"{tensor.name} must hold {tensor.dtype} and have the shape {' x '.join(tensor.dims)}, "
                    f"but holds {dtype} and has the shape {list(size)}"
                )
        return values

    def make_schedule(self, device: int, *key: Any) -> tuple[Callable[[list[int]], None], list[Any]]:
        values = self.read_shape(key[0::2], key[1::2])
        shape, layouts = [values[dim] for dim in self.dims], []
        for tensor in self.new:
            size = tuple(evaluate(dim, values) for dim in tensor.dims)
            layouts.append((size, tuple(math.prod(size[i + 1 :]) for i in range(len(size))), tensor.dtype))
        if not all(shape):
            return lambda addresses: None, layouts

        torch.cuda.synchronize()  # gives a new thread its context
        for route in self.nearest_first(shape):
            try:
                if schedule := self.compiler.plan(route, shape, self.places):
                    self.compile_ahead(self.compiler.passes([(route, schedule.names())]))
                    schedule.bind(self.compiler.kernels(route, schedule.names()))
                    return schedule.run, layouts
            except Unfit as reason:
                warnings.warn(f"passing over the kernel for {route.shape or 'any shape'}: {reason}", stacklevel=2)
        raise ValueError(f"no kernel runs the shape {shape} on this card")

    def compile_ahead(self, needed: list[tuple[Route, list[str]]]) -> None:
        """A caller with one shape waits only for its kernels. One who has a second will likely bring more, so then the
        idle cores compile what the other routes need. Nothing goes on compiling while a kernel is being timed."""
        if not 0 < len(needed) < CORES or self.prepare.cache_info().currsize == 0:
            return
        shapes = [route.shape for route in self.routes if route.shape]
        firsts = [self.nearest_first(shape)[0] for shape in shapes]
        self.compiler.build(self.compiler.passes((route, {PLAN_ENTRY}) for route in firsts))
        wanted = []
        for shape in shapes:
            for route in self.nearest_first(shape):
                with contextlib.suppress(Unfit):
                    if schedule := self.compiler.plan(route, shape, self.places):
                        wanted.append((route, schedule.names()))
                        break
        passes = self.compiler.passes([*((route, set(names)) for route, names in needed), *wanted])
        self.compiler.build(passes[:CORES])

    def nearest_first(self, shape: list[int]) -> list[Route]:
        routes = sorted(self.routes, key=lambda route: self.distance(route.shape, shape))
        return routes[:1] if shape in self.pinned else routes  # a kernel that is being measured has no stand-in

    def distance(self, served: list[int] | None, shape: list[int]) -> float:
        """The batch counts only between shapes that are otherwise alike."""
        if served is None:
            return math.inf
        weights = [1e-3 if dim == self.batch_dim else 1 for dim in self.dims]
        return sum(weight * abs(math.log(a / b)) for weight, a, b in zip(weights, served, shape, strict=True))


def evaluate(formula: str, values: dict[str, int]) -> int:
    """A sum of products and quotients of numbers and dimensions."""

    def quotient(text: str) -> float:
        first, *rest = (float(values.get(word.strip(), word)) for word in text.split("/"))
        return first / math.prod(rest)

    return math.floor(0.5 + sum(math.prod(map(quotient, term.split("*"))) for term in formula.split("+")))
