"""CUDA kernels, and the small runtime that compiles and launches them.

On the first call for a shape, NVRTC compiles the plan of the nearest route. The plan runs once, as a one-thread kernel,
and lists its steps; NVRTC then compiles the kernels that it named. Every call allocates fresh outputs and issues those
steps in order on the GPU's default queue. Only compiled code and scratch memory are kept between calls.
"""

import ctypes
import functools
import math
import os
import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

import torch

PLAN_WORDS = 1 << 23
F32, F64, F16, BF16 = 1, 2, 3, 4
ELEMENT_BYTES = [1, 4, 8, 2, 2, 1, 1, 1, 2, 2, 4, 4, 8, 8, 1]
CLUSTER_SHAPE, DEPENDENT_LAUNCH = 4, 6  # the driver's launch attributes
SHAPES_KEPT = 16


class Tensor(NamedTuple):
    name: str
    dtype: torch.dtype
    dims: list[str]


class Route(NamedTuple):
    shape: list[int] | None  # None for the kernel that serves any shape
    source: str
    knobs: dict[str, int]


class Kernel(NamedTuple):
    function: c_void_p
    parameters: list[int]  # a code for each one's type


class LaunchConfig(ctypes.Structure):
    _fields_ = (
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
        ("shared_bytes", c_uint),
        ("queue", c_void_p),  # null: the default one
        ("attributes", c_char_p),
        ("attribute_count", c_uint),
    )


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


def device_attribute(attribute: int) -> int:
    value = c_int()
    check(library("cuda").cuDeviceGetAttribute(byref(value), attribute, torch.cuda.current_device()))
    return value.value


def device_facts() -> list[int]:
    """The compute capability, the multiprocessors, a block's most shared memory and the size of L2."""
    return [10 * device_attribute(75) + device_attribute(76), *map(device_attribute, (16, 97, 38))]


def c_strings(texts: Sequence[str]) -> Any:
    return (c_char_p * len(texts))(*(text.encode() for text in texts))


class Compiler:
    def __init__(self, headers: dict[str, str], options: list[str]) -> None:
        self.headers, self.options = headers, options
        self.loaded: dict[tuple[Any, ...], Kernel] = {}

    def compile(self, route: Route, tail: str, name: str, capability: int) -> tuple[Any, bytes]:
        """A cubin of the route's source with `tail` after it, and the symbol of the kernel `name`."""
        nvrtc, program, size, symbol = library("nvrtc"), c_void_p(), c_size_t(), c_char_p()
        knobs = "".join(f' {{"{knob}", {value}}},' for knob, value in route.knobs.items())
        head = f'#define HONE_KNOB_VALUES{knobs}\n#include <hone/prelude.cuh>\n#line 1 "candidate.cu"\n'
        names, texts = c_strings(list(self.headers)), c_strings(list(self.headers.values()))
        text = f"{head}{route.source}\n{tail}\n".encode()
        check(nvrtc.nvrtcCreateProgram(byref(program), text, b"candidate.cu", len(names), texts, names))
        check(nvrtc.nvrtcAddNameExpression(program, name.encode()))
        options = [*self.options, f"--gpu-architecture=sm_{capability}{'a' if capability >= 90 else ''}"]
        options += [
            f"--include-path={folder / part}" for folder in cuda_folders() for part in ("include", "include/cccl")
        ]
        if nvrtc.nvrtcCompileProgram(program, len(options), c_strings(options)) != 0:
            nvrtc.nvrtcGetProgramLogSize(program, byref(size))
            log = ctypes.create_string_buffer(size.value)
            nvrtc.nvrtcGetProgramLog(program, log)
            raise RuntimeError(f"{name} does not compile:\n{log.value.decode(errors='replace')}")
        check(nvrtc.nvrtcGetCUBINSize(program, byref(size)))
        cubin = ctypes.create_string_buffer(size.value)
        check(nvrtc.nvrtcGetCUBIN(program, cubin))
        check(nvrtc.nvrtcGetLoweredName(program, name.encode(), byref(symbol)))
        lowered = symbol.value or b""
        nvrtc.nvrtcDestroyProgram(byref(program))
        return cubin, lowered

    def kernels(self, route: Route, names: set[str]) -> dict[str, Kernel]:
        capability, _, shared_bytes, _ = device_facts()
        key = (torch.cuda.current_device(), route.source, *route.knobs.items())

        def build(name: str) -> tuple[Any, bytes]:
            entry = "__global__ void hone_entry(int64_t* w, const int64_t* r) { detail::run_plan(hone_plan, w, r); }"
            signature = (
                f'extern "C" {{ __device__ auto hone_signature = hone::detail::kSignature<decltype(&{name})>; }}'
            )
            return self.compile(route, f"{entry if name == 'hone_entry' else ''}\n{signature}", name, capability)

        missing = [name for name in names if (key, name) not in self.loaded]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for name, (cubin, symbol) in zip(missing, pool.map(build, missing), strict=True):
                self.loaded[key, name] = load_kernel(cubin, symbol, capability, shared_bytes)
        return {name: self.loaded[key, name] for name in names}

    def plan(self, route: Route, shape: list[int]) -> list[int] | None:
        """The words of the route's plan for this shape, or None if it declines."""
        words = torch.empty(PLAN_WORDS, dtype=torch.int64, device="cuda")
        request = torch.tensor([0, PLAN_WORDS, *device_facts(), *shape], dtype=torch.int64, device="cuda")
        values = [c_uint64(words.data_ptr()), c_uint64(request.data_ptr())]
        entry = self.kernels(route, {"hone_entry"})["hone_entry"].function
        torch.cuda.synchronize()
        check(library("cuda").cuLaunchKernel(entry, 1, 1, 1, 1, 1, 1, 0, None, addresses(values), None))
        torch.cuda.synchronize()
        count, status = words[:2].tolist()
        return list(words[2:count].tolist()) if status == 0 else None


def load_kernel(cubin: Any, symbol: bytes, capability: int, shared_bytes: int) -> Kernel:
    cuda, module, function, static_bytes = library("cuda"), c_void_p(), c_void_p(), c_int()
    check(cuda.cuModuleLoadData(byref(module), cubin))
    check(cuda.cuModuleGetFunction(byref(function), module, symbol))
    check(cuda.cuFuncGetAttribute(byref(static_bytes), 1, function))
    check(cuda.cuFuncSetAttribute(function, 8, shared_bytes - static_bytes.value))  # allow all of shared memory
    if capability >= 90:
        check(cuda.cuFuncSetAttribute(function, 14, 1))  # allow clusters of 16
    address, signature = c_uint64(), (c_int * 65)()
    check(cuda.cuModuleGetGlobal_v2(byref(address), None, module, b"hone_signature"))
    check(cuda.cuMemcpyDtoH_v2(signature, address, c_size_t(ctypes.sizeof(signature))))
    return Kernel(function, list(signature)[1 : 1 + signature[0]])


def addresses(values: list[Any]) -> Any:
    return (c_void_p * len(values))(*map(ctypes.addressof, values))


@functools.cache
def blas_handle(device: int) -> c_void_p:
    handle = c_void_p()
    with torch.cuda.device(device):
        check(library("cublas").cublasCreate_v2(byref(handle)))
    return handle


class Schedule:
    """A plan as a list of driver calls, with everything packed but the addresses of the caller's tensors."""

    def __init__(self, words: list[int], tensors: int, load: Callable[[set[str]], dict[str, Kernel]]) -> None:
        self.words: Iterator[int] = iter(words)
        self.tensors = tensors
        self.scratch: list[torch.Tensor] = []
        self.places: dict[tuple[int, int], c_uint64] = {}  # the addresses that change with each call
        self.calls: list[tuple[Any, tuple[Any, ...]]] = []
        self.launches: list[tuple[str, c_void_p, list[Any], Any]] = []
        self.steps = 0
        self.overlaps = device_facts()[0] >= 90
        for record in self.words:
            (self.read_scratch, self.read_launch, self.read_gemm)[record]()

        kernels = load({name for name, *_ in self.launches})
        for name, function, values, pointers in self.launches:
            function.value = kernels[name].function.value
            for i, parameter in enumerate(kernels[name].parameters):
                if isinstance(values[i], int | float):
                    values[i] = {F32: ctypes.c_float, F64: ctypes.c_double}.get(parameter, c_int64)(values[i])
                pointers[i] = ctypes.addressof(values[i])

    def run(self, tensors: Sequence[torch.Tensor]) -> None:
        for (tensor, offset), place in self.places.items():
            place.value = tensors[tensor].data_ptr() + offset
        for function, arguments in self.calls:
            if status := function(*arguments):
                check(status)

    def take(self, count: int) -> list[int]:
        return [next(self.words) for _ in range(count)]

    def take_real(self) -> float:
        return float(struct.unpack("d", struct.pack("q", next(self.words)))[0])

    def take_buffer(self) -> tuple[int, c_uint64]:
        element, _, buffer, offset = self.take(4)
        if buffer < self.tensors:
            return element, self.places.setdefault((buffer, offset), c_uint64())
        return element, c_uint64(self.scratch[buffer - self.tensors].data_ptr() + offset)

    def take_tensor_map(self) -> Any:
        element, address = self.take_buffer()
        rank = next(self.words)
        sizes, strides = (c_uint64 * rank)(*self.take(rank)), (c_uint64 * rank)(*self.take(rank - 1))
        box, ones = (c_uint * rank)(*self.take(rank)), (c_uint * rank)(*[1] * rank)
        swizzle, kind = (next(self.words) // 32).bit_length(), {1: 0, 2: 1, 4: 2, 8: 4}[ELEMENT_BYTES[element]]
        memory = ctypes.create_string_buffer(192)
        aligned = (ctypes.c_char * 128).from_buffer(memory, -ctypes.addressof(memory) % 64)
        encode, arguments = (
            library("cuda").cuTensorMapEncodeTiled,
            (aligned, kind, rank, address, sizes, strides, box, ones),
        )
        if address.value == 0:  # it views one of the caller's tensors
            self.calls.append((encode, (*arguments, 0, swizzle, 2, 0)))
        else:
            check(encode(*arguments, 0, swizzle, 2, 0))
        return aligned

    def read_scratch(self) -> None:
        self.scratch.append(torch.empty(max(next(self.words), 1), dtype=torch.uint8, device="cuda"))

    def read_launch(self) -> None:
        length = next(self.words)
        name = b"".join(struct.pack("q", word) for word in self.take((length + 7) // 8))[:length].decode()
        if template := self.take(next(self.words)):
            name += f"<{', '.join(map(str, template))}>"
        grid, block, cluster = self.take(3), self.take(3), self.take(3)
        shared_bytes, dependent, count = self.take(3)
        readers = (lambda: self.take_buffer()[1], lambda: next(self.words), self.take_real, self.take_tensor_map)
        values = [readers[next(self.words)]() for _ in range(count)]

        attributes = [struct.pack("q3I52x", CLUSTER_SHAPE, *cluster)] if math.prod(cluster) > 1 else []
        if dependent and self.overlaps and self.steps > 0:
            attributes.append(struct.pack("qi60x", DEPENDENT_LAUNCH, 1))
        config = LaunchConfig(tuple(grid), tuple(block), shared_bytes, None, b"".join(attributes), len(attributes))
        function, pointers = c_void_p(), (c_void_p * count)()
        self.launches.append((name, function, values, pointers))
        self.calls.append((library("cuda").cuLaunchKernelEx, (byref(config), function, pointers, None)))
        self.steps += 1

    def read_gemm(self) -> None:
        m, n, k, batch, compute = self.take(5)
        alpha, beta = (byref((ctypes.c_double if compute == 2 else ctypes.c_float)(self.take_real())) for _ in "ab")
        operands, transposed = [], []
        for _ in "abc":
            element, address = self.take_buffer()
            row_stride, batch_stride, flag = self.take(3)
            operands.append((address, {F32: 0, F64: 1, F16: 2, BF16: 14}[element], row_stride, c_int64(batch_stride)))
            transposed.append(flag)
        a, b, c = operands
        # cuBLAS is column-major, where the same memory holds c' = b' a'.
        sizes = (blas_handle(torch.cuda.current_device()), transposed[1], transposed[0], n, m, k)
        arguments = (*sizes, alpha, *b, *a, beta, *c, batch, (68, 77, 70)[compute], -1)
        self.calls.append((library("cublas").cublasGemmStridedBatchedEx, arguments))
        self.steps += 1


class Solver:
    def __init__(
        self,
        dims: list[str],
        batch_dim: str,
        inputs: list[Tensor],
        outputs: list[Tensor],
        routes: list[Route],
        compiler: Compiler,
    ) -> None:
        self.dims, self.batch_dim, self.inputs, self.outputs = dims, batch_dim, inputs, outputs
        self.routes, self.compiler = routes, compiler
        self.prepare = functools.lru_cache(SHAPES_KEPT)(self.make_schedule)

    def solve(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        device = inputs[0].get_device()
        if device >= 0 and device != torch.cuda.current_device():
            with torch.cuda.device(device):
                return self.solve(*inputs)
        schedule, layouts = self.prepare(*[(x.shape, x.dtype, x.get_device()) for x in inputs])
        # Kernels use 16-byte accesses on row-major data.
        dense = [x if x.is_contiguous() and x.data_ptr() % 16 == 0 else x.new_empty(x.shape).copy_(x) for x in inputs]
        outputs = [torch.empty(size, dtype=dtype, device=device) for size, dtype in layouts]
        schedule.run(dense + outputs)
        return tuple(outputs)

    def make_schedule(self, *given: tuple[torch.Size, torch.dtype, int]) -> tuple[Schedule, list[Any]]:
        values: dict[str, int] = {}
        for tensor, (size, _, _) in zip(self.inputs, given, strict=True):
            values |= {dim: length for dim, length in zip(tensor.dims, size, strict=False) if dim in self.dims}
        for tensor, (size, dtype, device) in zip(self.inputs, given, strict=True):
            fits = len(values) == len(self.dims) and list(size) == [evaluate(dim, values) for dim in tensor.dims]
            if not fits or dtype != tensor.dtype or device != torch.cuda.current_device():
                raise ValueError(
                    f"{tensor.name} must be a CUDA tensor of {tensor.dtype} with the shape {' x '.join(tensor.dims)}, "
                    f"not a {'CUDA' if device >= 0 else 'CPU'} tensor of {dtype} with the shape {list(size)}"
                )
        shape = [values[dim] for dim in self.dims]
        layouts = [([evaluate(dim, values) for dim in tensor.dims], tensor.dtype) for tensor in self.outputs]
        for route in sorted(self.routes, key=lambda route: self.distance(route.shape, shape)):
            words = self.compiler.plan(route, shape) if all(shape) else []
            if words is not None:
                load = functools.partial(self.compiler.kernels, route)
                return Schedule(words, len(self.inputs) + len(self.outputs), load), layouts
        raise ValueError(f"no kernel accepts the shape {shape}")

    def distance(self, served: list[int] | None, shape: list[int]) -> float:
        """The batch counts only between shapes that are otherwise alike."""
        if served is None or not all(shape):
            return math.inf
        weights = [1e-3 if dim == self.batch_dim else 1 for dim in self.dims]
        return sum(weight * abs(math.log(a / b)) for weight, a, b in zip(weights, served, shape, strict=True))


def evaluate(formula: str, values: dict[str, int]) -> int:
    """A sum of products and quotients of numbers and dimensions."""

    def quotient(text: str) -> float:
        first, *rest = (float(values.get(word.strip(), word)) for word in text.split("/"))
        return first / math.prod(rest)

    return round(sum(math.prod(map(quotient, term.split("*"))) for term in formula.split("+")))
