"""The two passes of NVRTC: a route's plan, and then the kernels that it names."""

import ctypes
import json
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p

import torch

from .cuda import Card, Kernel, Unfit, card_of, check, current_device, library
from .nvrtc import PLAN_ENTRY, Nvrtc, Route
from .plan import Plan, PlanDecoder
from .plan_format import MOST_ARGUMENTS, MOST_WORDS, PARAMETER_KIND_UNIT, Header, Request, Role

CORES = min(len(os.sched_getaffinity(0)), 16)

# From cuda.h.
THREADS_PER_BLOCK, STATIC_SHARED_BYTES, DYNAMIC_SHARED_BYTES, ALLOW_LARGE_CLUSTERS = 0, 1, 8, 14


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


class Compiler(Nvrtc):
    def __init__(self, interface: dict[str, str], options: list[str]) -> None:
        super().__init__(interface, options)
        self.built: dict[tuple[object, ...], dict[str, Kernel | Unfit]] = {}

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
