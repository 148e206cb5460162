"""Runs a traced reference on the CPU, to learn what its trace does not show."""

import contextlib
import functools
import operator
from typing import Any

import torch

from .draft import Values
from .reference import Reference
from .refusal import Objection, Refusal
from .tolerance import Solve, copies, exactly, excess
from .trace import Tracer, tensors_in

DRAWS = 4


class RandomnessWatch(Tracer):
    def __init__(self) -> None:
        super().__init__({})
        self.state = torch.get_rng_state()
        self.random_lines: list[int] = []

    def record(self, line: str) -> None:
        if not torch.equal(self.state, torch.get_rng_state()):
            self.random_lines.append(len(self.lines))
        super().record(line)


class Trials:
    def __init__(self, reference: Reference) -> None:
        self.reference, self.trace = reference, reference.trace
        self.written: list[int] = []  # the inputs that it changes

    def learn_habits(self, values: Values, family: str) -> None:
        inputs = self.reference.generate(values, family)
        after, watch = copies(inputs), RandomnessWatch()
        watch.run(self.reference, values, after)
        if watch.random_lines:
            raise Refusal(
                f"{self.trace.tracer.places[watch.random_lines[0]]}: this draws random numbers, so no result is the "
                "right one; put a module in eval mode, or make the random numbers an input"
            )
        pairs = enumerate(zip(inputs, after, strict=True))
        self.written = [i for i, (x, y) in pairs if isinstance(x, torch.Tensor) and (y._version or not x.equal(y))]
        if not self.written and not self.trace.outputs:
            raise Objection("it neither returns nor changes a tensor")

    def results(self, values: Values, inputs: list[Any]) -> dict[str, torch.Tensor]:
        """The outputs, and then the inputs that have changed."""
        results = dict(zip(self.trace.outputs, self.reference(values, inputs), strict=True))
        return results | {self.reference.names[i]: inputs[i] for i in self.written}

    def solver(self, values: Values) -> Solve:
        return functools.partial(self.results, values)

    def is_finite(self, values: Values, family: str) -> bool:
        with contextlib.suppress(RuntimeError, IndexError):
            results = self.results(values, self.reference.generate(values, family))
            return all(x.double().isfinite().all() for x in results.values())
        return False

    def require_dependence(self, values: Values, family: str) -> None:
        """On the call's inputs, with the same weights."""
        first = self.reference.generate(values, family)
        outputs = exactly(self.solver(values), first)
        names = list(self.trace.outputs or outputs)
        for _ in range(DRAWS):
            drawn = zip(self.trace.inputs, first, self.reference.generate(values, family), strict=True)
            other = exactly(self.solver(values), [x if path.startswith("self.") else y for path, x, y in drawn])
            if any(excess(other[name], outputs[name]) > 1e-6 for name in names):
                return
        what = "the same" if any(outputs[name].any() for name in names) else "zero"
        raise Objection(f"its result is {what} for any input, so there is nothing to compute")

    def is_batch(self, dim: str, values: Values, family: str) -> bool:
        """Whether the dimension leads wherever it appears, and its members have nothing to do with each other."""
        reference, results = self.reference, self.reference.output_sizes
        sizes = [*reference.sizes.values(), *results]
        if self.written or any(dim in size[1:] for size in sizes) or any(size[:1] != [dim] for size in results):
            return False
        if any(dim in formula and formula != dim for size in sizes for formula in size):
            return False
        inputs = reference.generate(values | {dim: 3}, family)
        leads = [reference.sizes.get(path, [])[:1] == [dim] for path in self.trace.inputs]
        last = [x[2:] if is_led else x for x, is_led in zip(inputs, leads, strict=True)]
        try:
            together = exactly(self.solver(values | {dim: 3}), inputs)
            alone = exactly(self.solver(values | {dim: 1}), last)
        except (RuntimeError, IndexError, ValueError):
            return False
        return all(excess(alone[name], x[2:]) < 1e-4 for name, x in together.items())

    def minds_the_rank(self, dim: str, values: Values, family: str) -> bool:
        """Whether the user's function computes something else if the batch has two dimensions, or none."""
        inputs = self.reference.generate(values | {dim: 1}, family)
        wanted = self.reference(values | {dim: 1}, inputs)
        for regroup in (operator.itemgetter(None), operator.itemgetter(0)):
            given = {
                path: regroup(x) if self.reference.sizes.get(path, [])[:1] == [dim] else x
                for path, x in zip(self.trace.inputs, inputs, strict=True)
            }
            try:
                found = tensors_in(self.trace.call.repeat(Tracer({}), given))
            except Exception:
                continue  # it takes no such call, so nobody relies on one
            pairs = zip(found, map(regroup, wanted), strict=True)
            if any(x.shape != y.shape or excess(x, y) > 0.01 for x, y in pairs):
                return True
        return False
