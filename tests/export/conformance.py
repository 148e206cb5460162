"""Runs among the names of an export. Decodes, checks and describes each plan as conformance_test.cpp does."""

import contextlib
import struct
import sys

export = sys.modules["exported"]
task = export.given


def bits(real):
    return struct.unpack("q", struct.pack("d", real))[0]


def describe(part):
    if isinstance(part, export.TensorMap):
        sizes, strides, box = zip(*part.axes, strict=True)
        return ["map", describe(part.base), sizes, strides[1:], box, part.swizzle]
    if isinstance(part, export.Scalar):
        return ["scalar", part.place]
    if isinstance(part, export.Gemm):
        return [*part[:5], bits(part.alpha), bits(part.beta), *([describe(x.data), *x.strides] for x in part[7:])]
    if isinstance(part, export.Launch):
        return [*part[:7], [describe(argument) for argument in part.arguments]]
    return ["real", bits(part)] if isinstance(part, float) else part


def resident_blocks(kernel, threads, shared_bytes):
    """What an H100's driver says of a kernel with few registers."""
    return min(32, 64 // -(-threads // 32), (228 << 10) // (shared_bytes + 1024))


def judge(words):
    card = export.Card(*task["card"])
    kernels = {
        name: export.Kernel(None, types, 1024, card.shared_bytes, True, []) for name, types in task["kernels"].items()
    }
    with contextlib.suppress(export.Unfit):
        plan = export.PlanDecoder(words).plan()
        if plan and plan.kernels() <= kernels.keys():
            export.check_plan(plan, kernels, [export.BufferLimit(*limit) for limit in task["tensors"]], card)
            return [plan.scratch_bytes, [describe(step) for step in plan.steps]]
    return "refused"


export.resident_blocks = resident_blocks
words = task["words"]
result = [judge([*words[:at], value, *words[at + 1 :]][:length]) for at, value, length in task["changes"]]
