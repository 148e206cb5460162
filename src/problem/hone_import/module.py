"""Makes a problem of a call of a function or a module."""

import json
import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from .call import Call
from .draft import Draft, Tensor, Values, formula, listed
from .reference import EXAMPLE, NORMAL, Reference, evaluate
from .refusal import Objection, explained
from .symbolic import Limited, Symbolic
from .tolerance import choose_tolerances
from .trace import PLAIN_ARGUMENTS, Tracer
from .trials import Trials

MOST_TIMED_BYTES = 4 << 30  # the judge holds several copies
MOST_OWN_BYTES = 256 << 20  # of an example that the emulator has to take as it is


class Effort(NamedTuple):
    caps: list[int]  # to try for each dimension
    first_cap: int  # for the first one, which is often a batch
    most_bytes: int
    most_flops: float


EMULATED = Effort([48, 32, 24, 16, 12, 8, 4], 4, 256 << 10, 2e6)
SMALL = Effort([19, 13, 9, 7, 5], 3, 64 << 10, 5e5)
MEASURED = Effort([4096, 1024, 256, 96, 48, 32, 24, 16, 12], 16, 16 << 20, 3e8)  # for the tolerance


def trace_call(call: Call) -> Symbolic:
    """Floats are inputs if only PyTorch computes with them, and otherwise constants."""
    if not any(path in call.examples for path in call.leaves):
        raise Objection("the example has no tensor")
    with FakeTensorMode(allow_non_fake_inputs=True):  # so that a mistake is told with sizes, and not with symbols
        blanks = {path: torch.empty(x.size, dtype=x.dtype, device=x.device) for path, x in call.examples.items()}
        with Limited(), torch.backends.mkldnn.flags(False, allow_tf32=None):  # it would hide a recurrence's steps
            call.repeat(Tracer({}), blanks)
    if call.numbers():
        try:
            trace = Symbolic(call, with_scalars=True)
            if Reference(trace).fits(trace.dims):
                return trace
        except Exception:
            pass  # Python computes with one of them
    trace = Symbolic(call, with_scalars=False)
    Reference(trace).require_fit(trace.dims)
    return trace


class Importer:
    def __init__(self, call: Call, own_inputs: bool = False) -> None:
        self.call, self.trace, self.own_inputs = call, trace_call(call), own_inputs
        reference = Reference(self.trace)
        least = {dim: None if own_inputs else reference.least(dim) for dim in self.trace.dims}
        self.least = {dim: value for dim, value in least.items() if value}
        for dim in least.keys() - self.least.keys():
            self.trace.fix(dim)
        self.take_reference()
        self.first = next((size[0] for size in self.reference.sizes.values() if size), "")
        self.least = self.least_together()

    def least_together(self) -> Values:
        """Each least value holds beside the example's other sizes, but an image of 1 x 1 may still be too small."""
        example, least = self.trace.dims, self.least
        for raised in ([], [dim for dim in least if least[dim] > 1], [dim for dim in least if dim != self.first]):
            for step in (1, 2, 4):
                if self.reference.fits(values := least | {dim: min(least[dim] + step, example[dim]) for dim in raised}):
                    return values
        return least

    def take_reference(self) -> None:
        self.reference = Reference(self.trace, self.own_inputs)
        self.trials = Trials(self.reference)

    def cut(self, effort: Effort) -> Values:
        """The example's shape with its dimensions capped, until it is that cheap. They differ, to show a mix-up."""
        shape = example = self.trace.dims
        caps, first_cap, most_bytes, most_flops = effort
        for cap, members in [*((cap, first_cap if len(example) > 1 else cap) for cap in caps), (caps[-1], 2)]:
            capped = {dim: cap + (2 if cap % 2 else 4) * (i % 3) for i, dim in enumerate(example)}
            capped[self.first] = members
            smaller = {dim: max(self.least[dim], min(value, capped[dim])) for dim, value in example.items()}
            if self.reference.nbytes(smaller) > most_bytes and members > 2:
                continue
            if self.reference.fits(smaller) and self.reference.flops(shape := smaller) <= most_flops:
                break
        return shape

    def timed(self, values: Values) -> Values:
        while self.reference.nbytes(values) > MOST_TIMED_BYTES:
            halved = ({**values, dim: values[dim] // 2} for dim in values if values[dim] // 2 >= self.least[dim])
            by_gain = sorted(
                halved, key=lambda half: round(4 * self.reference.nbytes(half) / self.reference.nbytes(values))
            )
            if (smaller := next(filter(self.reference.fits, by_gain), None)) is None:
                break
            values = smaller
        return values

    def shape_of(self, other: Call) -> Values | None:
        """That of another call of the same code, if it is one of this problem's."""
        sizes = {path: other.examples[path].size for path in self.reference.sizes if path in other.examples}
        axes = (pair for path, size in sizes.items() for pair in zip(self.reference.sizes[path], size, strict=False))
        values = self.trace.dims | {dim: length for dim, length in axes if dim in self.least}
        agrees = all(
            list(sizes.get(path, [-1])) == evaluate(size, values) for path, size in self.reference.sizes.items()
        )
        is_allowed = all(values[dim] >= least for dim, least in self.least.items())
        return values if agrees and is_allowed and self.reference.fits(values) else None

    def find_batch(self) -> str:
        emulated = self.cut(EMULATED)
        self.trials.learn_habits(emulated, EXAMPLE)
        if self.least.get(self.first) != 1 or not self.trials.is_batch(self.first, emulated, EXAMPLE):
            return ""
        if self.call.module is None and self.trials.minds_the_rank(self.first, emulated, EXAMPLE):
            return ""  # a package's function would take any number of batch dimensions, and compute something else
        batch = self.trace.names.fresh("batch")
        self.trace.rename(self.first, batch)
        self.least[batch], self.first = self.least.pop(self.first), batch
        self.take_reference()
        return batch

    def flops(self) -> str:
        """A product of dimensions that is exact at the example's shape."""
        example = self.trace.dims
        if not (flops := self.reference.flops(example)):
            return ""
        factors: list[str] = []
        for dim, value in example.items():
            if self.reference.fits(doubled := example | {dim: 2 * value}):
                factors += [dim] * round(math.log2(self.reference.flops(doubled) / flops))
        return " * ".join(
            [f"{flops / math.prod(example[dim] for dim in factors):.6f}".rstrip("0").rstrip("."), *factors]
        )

    def tensors(self) -> tuple[list[Tensor], list[Tensor]]:
        trace, inputs = self.trace, []
        for i, (path, x) in enumerate(trace.inputs.items()):
            if path in trace.scalars:
                inputs.append(Tensor(trace.name_of[path], torch.float32, [], "scalar"))
            else:
                role = "inout" if i in self.trials.written else ""
                inputs.append(Tensor(trace.name_of[path], x.dtype, list(map(formula, trace.size_of(x))), role))
        return inputs, [
            Tensor(name, x.dtype, list(map(formula, trace.size_of(x)))) for name, x in trace.outputs.items()
        ]

    def draft(self, others: Sequence[Call]) -> Draft:
        batch = self.find_batch()
        example, measured, emulated = self.trace.dims, self.cut(MEASURED), self.cut(EMULATED)
        has_normal = bool(self.reference.redrawn()) and self.trials.is_finite(measured, NORMAL)
        families = [NORMAL] * has_normal + [EXAMPLE]
        self.trials.require_dependence(measured, families[0])
        draws = (self.reference.generate(measured, family) for family in 2 * families)
        tolerances, reasons = choose_tolerances(self.trials.solver(measured), draws)

        draft = Draft(f"PyTorch's {self.call.name}", list(example), *self.tensors(), tolerances=tolerances)
        least = {dim: value for dim, value in self.least.items() if value > 1}
        keys = {"batch": batch, "least": least and json.dumps(least).replace('"', ""), "flops": self.flops()}
        draft.keys = {key: str(value) for key, value in keys.items() if value} | {"families": listed(families)}
        if self.call.module is not None:
            draft.keys["module"] = (
                f"\n  class: {json.dumps(self.call.name)}\n  inputs: {json.dumps([*self.trace.inputs])}"
            )
        timed = [self.timed(values) for values in [example, *map(self.shape_of, others)] if values is not None]
        shapes = {"benchmarks": timed, "emulated": [emulated], "small": [self.cut(SMALL)]}
        if not example:
            add_fixed_dim(draft, self.trace.names.fresh("size"), shapes)
        draft.cases = {key: [draft.case(values, families[0]) for values in some] for key, some in shapes.items()}
        draft.files["problem.py"] = self.reference.text(has_normal)
        draft.choices = [*self.describe(draft, timed[0], has_normal), *reasons]
        return draft

    def describe(self, draft: Draft, timed: Values, has_normal: bool) -> list[str]:
        trace, groups = self.trace, dict[str, list[str]]()
        for path, tensor in [*zip(trace.inputs, draft.inputs, strict=True), *((None, x) for x in draft.outputs)]:
            kind = "Outputs" if not path else "Weights" if path.startswith("self.") else "Inputs"
            kind = {"scalar": "Scalars", "inout": "Written in place"}.get(tensor.role, kind)
            size = "" if tensor.role == "scalar" else f" ({str(tensor.dtype)[6:]} {listed(tensor.dims)})"
            groups.setdefault(kind, []).append(tensor.name + size)
        constants = {path: leaf for path, leaf in self.call.leaves.items() if isinstance(leaf, PLAIN_ARGUMENTS)}
        constants |= {path: value for path, value in self.call.numbers().items() if path not in trace.scalars}
        groups["Constants"] = [f"{path} = {value!r}" for path, value in constants.items()]
        groups["Timed at"] = [f"{dim} = {value}" for dim, value in timed.items()]
        lines = [f"{kind}: {', '.join(items)}." for kind, items in groups.items() if items]
        if any(timed[dim] != value for dim, value in trace.dims.items()):
            lines.append(f"That is less than the example, whose tensors take over {MOST_TIMED_BYTES >> 30} GiB.")
        if self.call.module is not None and self.call.module.training and self.trials.written:
            lines.append("The module is in training mode, as it was given.")
        if self.own_inputs:
            return [*lines, "Inputs come from get_inputs(), since random ones do not suit it. So no size varies."]
        also = ", and also as standard normal, which is what is timed" if has_normal else ""
        return [*lines, f"Inputs are drawn with the range of the example's{also}. See generate() in problem.py."]


def add_fixed_dim(draft: Draft, dim: str, shapes: dict[str, list[Values]]) -> None:
    """A shape needs a dimension, though no size may vary."""
    tensor = next((tensor for tensor in draft.inputs if tensor.dims), None)
    if tensor is None:
        raise Objection("none of its tensors has a dimension")
    draft.dims, draft.keys["choices"] = [dim], f"{{{dim}: [{tensor.dims[0]}]}}"
    for some in shapes.values():
        some[:] = [{dim: int(tensor.dims[0])}]
    tensor.dims[0] = dim


def draft_of_call(call: Call, others: Sequence[Call] = (), has_get_inputs: bool = False) -> Draft:
    """The `others` are calls of the same code at further shapes to time. Raises a Refusal."""
    with explained(call.place), torch.no_grad(), torch.random.fork_rng([]):
        torch.manual_seed(0)
        importer = Importer(call)
        is_small = importer.reference.nbytes(importer.trace.dims) <= MOST_OWN_BYTES
        if has_get_inputs and is_small and not importer.trials.is_finite(importer.cut(EMULATED), EXAMPLE):
            importer = Importer(call, own_inputs=True)  # they have a structure, as a definite matrix does
        return importer.draft(others)
