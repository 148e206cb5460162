"""The problem.py of a symbolic trace, and the shapes at which it stands for the user's code."""

import functools
import math
import re
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils.flop_counter import FlopCounterMode

from .draft import Values
from .symbolic import Symbolic
from .trace import Tracer, tensors_in

HEAD = '''"""The PyTorch calls that {name} makes, and inputs like its example's."""

import math

import torch
import torch.nn.functional as F
'''
PROBES = (1, 2, 3, 4, 5, 6, 8, 11, 16, 23, 32, 47, 64)
EXAMPLE, NORMAL = "example", "normal"  # the families


class Reference:
    """It goes out of date when a dimension is fixed or renamed.

    With `own_inputs`, the arguments are not drawn, but come from get_inputs() in the user's file.
    """

    def __init__(self, trace: Symbolic, own_inputs: bool = False) -> None:
        self.trace, self.call, self.lines, self.own_inputs = trace, trace.call, trace.lines(), own_inputs
        self.names = [trace.name_of[path] for path in trace.inputs]
        self.sizes = {path: trace.size_of(x) for path, x in trace.inputs.items() if path not in trace.scalars}
        self.output_sizes = [trace.size_of(x) for x in trace.outputs.values()]
        words = set(re.findall(r"\w+", " ".join(self.lines)))
        self.needed = [dim for dim in trace.dims if dim in words]

    def redrawn(self) -> list[str]:
        """The inputs that the family `normal` makes standard normal, since the example may lack a sign or a range."""
        examples = {path: self.call.examples[path] for path in self.sizes if path in self.call.leaves}
        return [
            path for path, x in examples.items() if x.kind in ("uniform", "zeros") and x.size and not self.own_inputs
        ]

    def rescaling(self, path: str) -> str:
        """A layer with fewer inputs gets larger weights, so that its results are as large as in the example."""
        example = self.call.examples[path]
        summed = zip(example.size[1:], self.sizes[path][1:], strict=True)
        ratios = [f"{length} / {size}" for length, size in summed if size.isidentifier()]
        is_layer = path.startswith("self.") and path.endswith("weight") and example.is_centred()
        return f" * ({' * '.join(ratios)}) ** 0.5" if is_layer and ratios else ""

    def ignoring(self, path: str, size: str) -> str:
        """A loss skips the targets of one value, which an example seldom has and real data often does."""
        code = " ".join(self.lines)
        integers = [other for other in self.sizes if self.call.examples[other].kind == "integers"]
        if integers != [path] or "F.embedding" in code or not (ignored := re.search(r"ignore_index=(-?\d+)", code)):
            return ""
        return f".masked_fill(torch.rand({size}, device=device) < 0.1, {ignored[1]})"

    def text(self, with_normal: bool = True) -> str:
        dims, drawn, redrawn = self.trace.dims, [], []
        if self.own_inputs:
            drawn += ["import original", "given = torch.utils._pytree.tree_leaves(original.get_inputs())"]
        for path, name in zip(self.trace.inputs, self.names, strict=True):
            if self.own_inputs and path in self.call.leaves:
                drawn.append(f"{name} = given[{self.call.position_of(path)}]")
                continue
            if path in self.trace.scalars:
                value = self.trace.scalars[path]
                drawn.append(f"{name} = {value or 1.0!r} * (1 - float(torch.rand(())) / 2)")
                continue
            size = f"[{', '.join(self.sizes[path])}]"
            draw = self.call.examples[path].draw(size, dims)
            if with_normal and path in self.redrawn():
                redrawn.append(f"    {name} = torch.randn({size}, device=device)")
            drawn.append(f"{name} = {draw}{self.rescaling(path)}{self.ignoring(path, size)}")
        drawn += [f'if family == "{NORMAL}":', *redrawn] * bool(redrawn)
        functions = {
            f"reference({', '.join(self.names + self.needed)})": self.lines,
            f"generate({', '.join([*dims, 'family', 'device'])})": [*drawn, f"return {', '.join(self.names)}"],
        }
        bodies = "".join(
            f"\n\ndef {head}:\n" + "".join(f"    {line}\n" for line in body) for head, body in functions.items()
        )
        head = HEAD.format(name=re.sub(r"\W", "", self.call.name))
        return (head if "math." in bodies else head.replace("import math\n\n", "")) + bodies

    @functools.cached_property
    def functions(self) -> dict[str, Any]:
        functions: dict[str, Any] = {}
        exec(compile(self.text(), "<problem.py>", "exec"), functions)
        return functions

    def generate(self, values: Values, family: str) -> list[Any]:
        made = self.functions["generate"](**values, family=family, device="cpu")
        made = made if isinstance(made, tuple) else (made,)
        typed = zip(made, self.trace.inputs.values(), strict=True)
        return [x.detach().to("cpu", like.dtype) if isinstance(x, torch.Tensor) else x for x, like in typed]

    def __call__(self, values: Values, inputs: list[Any]) -> list[torch.Tensor]:
        result = self.functions["reference"](*inputs, **{dim: values[dim] for dim in self.needed})
        return tensors_in(result)

    def blanks(self, values: Values, device: Any = None) -> list[Any]:
        """Inputs that hold nothing."""
        return [
            self.trace.scalars[path]
            if path in self.trace.scalars
            else torch.empty(evaluate(self.sizes[path], values), dtype=x.dtype, device=device or x.device)
            for path, x in self.trace.inputs.items()
        ]

    def nbytes(self, values: Values) -> int:
        tensors = [self.trace.inputs[path] for path in self.sizes] + list(self.trace.outputs.values())
        sizes = [evaluate(size, values) for size in [*self.sizes.values(), *self.output_sizes]]
        return sum(math.prod(size) * x.element_size() for x, size in zip(tensors, sizes, strict=True))

    def flops(self, values: Values) -> int:
        with FlopCounterMode(display=False) as counter, torch.no_grad():
            self(values, self.blanks(values, "meta"))
        return int(counter.get_total_flops())

    def require_fit(self, values: Values) -> None:
        """Raises unless the user's code makes the same calls at this shape, and the outputs have the stated sizes."""
        with FakeTensorMode(allow_non_fake_inputs=True), torch.no_grad():
            inputs = self.blanks(values)
            theirs, ours = (Tracer(dict(zip(self.names, inputs, strict=True))) for _ in range(2))
            unused = {
                path: torch.empty(evaluate(self.trace.size_of(x), values), dtype=x.dtype, device=x.device)
                for path, x in self.trace.unused.items()
            }
            self.call.repeat(theirs, unused | dict(zip(self.trace.inputs, inputs, strict=True)))
            outputs = ours.run(self, values, inputs)
        self(values, self.blanks(values, "meta"))  # some operators check more sizes there
        for their_line, our_line in zip(theirs.lines, ours.lines, strict=False):
            if their_line != our_line:
                raise ValueError(f"hone's copy of it does `{our_line}` in the place of `{their_line}`")
        sizes = [list(x.shape) for x in outputs]
        if sizes != [evaluate(size, values) for size in self.output_sizes] or not all(map(math.prod, sizes)):
            raise ValueError(f"hone cannot work out why its results have the sizes {sizes}")

    def fits(self, values: Values) -> bool:
        try:
            self.require_fit(values)
        except Exception:
            return False
        return True

    def least(self, dim: str) -> int | None:
        """The value from which all seem to fit, with the example's other sizes. None if it cannot vary freely."""
        example = self.trace.dims
        if not all(self.fits(example | {dim: value}) for value in (example[dim] - 1 or 1, 2 * example[dim] + 1)):
            return None
        probes = [value for value in PROBES if value < example[dim]]
        if all(self.fits(example | {dim: value}) for value in probes[:3]):
            return 1
        least = example[dim]
        while probes and self.fits(example | {dim: probes[-1]}):
            least = probes.pop()
        return least if least < example[dim] else None


def evaluate(sizes: list[str], values: Values) -> list[int]:
    return [int(eval(size, {"math": math, "torch": torch}, values)) for size in sizes]
