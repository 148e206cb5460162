"""Traces a call with symbols for its sizes. That shows which sizes belong together, and gives code for any of them."""

import logging
import re
import traceback
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._dynamo.source import ConstantSource
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._sympy.printers import PythonPrinter

from .call import Call
from .draft import Names, Values, tidy
from .refusal import Objection, place_in
from .trace import PLAIN_ARGUMENTS, Tracer, map_leaves, tensors_in

MOST_OPERATIONS = 1000
LARGEST_FIXED = 11  # a size up to this, such as a filter's, is taken for a part of the operator

logging.getLogger("torch._subclasses.fake_tensor").disabled = True  # it prints the errors that it raises


class Limited(TorchDispatchMode):  # type: ignore[misc]
    """Stops code that is too long for a kernel, and would take many minutes to trace."""

    count = 0

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.count += function.namespace == "aten" and function.overloadpacket is not torch.ops.aten.view
        if self.count > MOST_OPERATIONS:
            raise Objection(f"it runs over {MOST_OPERATIONS:,} of PyTorch's operators by here; import its parts")
        return function(*args, **(kwargs or {}))


class SymbolicTracer(Tracer):
    """Its lines have a number between two backticks where they depend on sizes."""

    def __init__(self, named: dict[str, Any], sizes: ShapeEnv, scalars: list[str]) -> None:
        super().__init__(named)
        self.sizes, self.device = sizes, next(name for name in named if name not in scalars) + ".device"
        reals = [(name, x) for name, x in named.items() if name not in scalars and x.is_floating_point()]
        self.dtypes = {x.dtype: f"{name}.dtype" for name, x in reversed(reals)}  # the judge varies the types
        self.symbolic: list[Any] = []
        self.places: list[str] = []  # of each line
        self.inner_guards: set[int] = set()

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in (torch.autograd.grad, torch.Tensor.backward):
            raise Objection("this uses autograd, which hone cannot trace; a problem.py that you write may use it")
        known = len(self.sizes.guards)
        result = super().__torch_function__(function, types, args, kwargs)
        self.inner_guards.update(range(known, len(self.sizes.guards)))
        return result

    def record(self, line: str) -> None:
        if line.endswith("# under autocast"):
            raise Objection("this runs under autocast, which a problem cannot; cast the tensors instead")
        super().record(line)
        self.places.append(place_in(traceback.extract_stack()))

    def spell(self, value: Any) -> str:
        if isinstance(value, torch.SymInt | torch.SymFloat | torch.SymBool):
            self.symbolic.append(value)
            return f"`{len(self.symbolic) - 1}`"
        return self.dtypes[value] if isinstance(value, torch.dtype) and value in self.dtypes else super().spell(value)

    def spell_device(self) -> str:
        return self.device

    def spell_unknown(self, value: Any) -> str:
        if isinstance(value, torch.Tensor):
            raise Objection(
                "this uses a tensor that is neither an argument nor the module's, such as a global one or the result "
                "of TorchScript or of an extension"
            )
        raise Objection(f"this hands PyTorch a {type(value).__name__}, which hone cannot write down")


class SizePrinter(PythonPrinter):  # type: ignore[misc]
    def _print_Add(self, expression: Any, order: Any = None) -> str:
        terms = sorted(expression.args, key=lambda term: term.is_number)
        signed = (("-", -term) if term.could_extract_minus_sign() else ("+", term) for term in terms)
        return " ".join(f"{sign} ({self._print(term)})" for sign, term in signed).removeprefix("+ ")


class Symbolic:
    """`dims` are the sizes that may vary, with the example's values. The others are written as numbers."""

    def __init__(self, call: Call, with_scalars: bool) -> None:
        self.call, self.names = call, Names()
        self.sizes = ShapeEnv(allow_scalar_outputs=False, allow_dynamic_output_shape_ops=False, duck_shape=False)
        self.scalars = call.numbers() if with_scalars else {}
        paths = [path for path in call.leaves if path in call.examples or path in self.scalars]
        paths += [path for path in call.examples if path not in paths]
        self.name_of = {path: self.names.fresh(path.removeprefix("self.")) for path in paths}
        self.origins: list[tuple[int, str, Any, int]] = []  # how poor a name is, that name, a size and its value
        mode = FakeTensorMode(shape_env=self.sizes, allow_non_fake_inputs=True)
        with mode, enable_python_dispatcher(), sdpa_kernel(SDPBackend.MATH), torch.no_grad():  # MATH checks all sizes
            self.inputs = {path: self.make_input(path) for path in paths}
            named = {self.name_of[path]: x for path, x in self.inputs.items()}
            self.tracer = SymbolicTracer(named, self.sizes, [self.name_of[path] for path in self.scalars])
            with Limited():
                result = call.repeat(self.tracer, self.inputs)
        map_leaves(result, require_plain)
        if not (outputs := tensors_in(result)) and call.module is not None:
            raise Objection("it returns no tensor")
        self.outputs = {self.names.fresh("out" if len(outputs) == 1 else f"out{i}"): x for i, x in enumerate(outputs)}
        words = set(re.findall(r"\w+", " ".join(self.tracer.lines)))
        # A function keeps its parameters, since its export is called in its place.
        idle = [path for path in paths if self.name_of[path] not in words and call.module is not None]
        self.unused = {path: self.inputs.pop(path) for path in idle if path not in self.scalars}
        if not any(path in call.leaves and path not in self.scalars for path in self.inputs):
            raise Objection("its result does not depend on any tensor among its arguments")
        self.find_dims()

    def make_input(self, path: str) -> torch.Tensor:
        if path in self.scalars:
            return torch.empty((), dtype=torch.float64)
        example, first = self.call.examples[path], next(iter(self.call.examples.values()))
        size = list(example.size)
        if 0 in size:
            raise Objection(f"{path} is empty")
        for axis, length in enumerate(size):
            may_be_batch = axis == 0 and path in self.call.leaves and first.size[:1] == (length,) != (1,)
            if length > LARGEST_FIXED or may_be_batch:
                wish = f"{self.name_of[path]}_{axis}"
                symbol = self.sizes.create_symbol(length, ConstantSource(wish), DimDynamic.DYNAMIC)
                size[axis] = self.sizes.create_symintnode(symbol, hint=length)
                self.origins.append((0 if path in self.call.leaves else 9 - len(size), wish, size[axis], length))
        return torch.empty(size, dtype=example.dtype, device=example.device)

    def find_dims(self) -> None:
        """A size on which the user's own code branches is fixed, since the trace has only one of the branches."""
        guards = (guard.expr for i, guard in enumerate(self.sizes.guards) if i not in self.tracer.inner_guards)
        tested = {symbol for guard in guards for symbol in self.sizes.simplify(guard).free_symbols}
        used = [size.node.expr for x in self.inputs.values() for size in x.shape if isinstance(size, torch.SymInt)]
        self.symbols: dict[str, Any] = {}
        self.hints: dict[Any, int] = {}
        for _, wish, size, length in sorted(self.origins, key=lambda origin: origin[0]):
            if (symbol := size.node.expr).is_Symbol and symbol not in self.hints:
                self.hints[symbol] = length
                if symbol in used and symbol not in tested:
                    self.symbols[self.names.fresh(wish)] = symbol

    @property
    def dims(self) -> Values:
        return {name: self.hints[symbol] for name, symbol in self.symbols.items()}

    def fix(self, dim: str) -> None:
        del self.symbols[dim]

    def rename(self, dim: str, name: str) -> None:
        self.symbols = {name if old == dim else old: symbol for old, symbol in self.symbols.items()}

    def python(self, size: Any) -> str:
        if isinstance(size, int):
            return str(size)
        named = {symbol: type(symbol)(name, integer=True, positive=True) for name, symbol in self.symbols.items()}
        expression = size.node.expr.subs({symbol: named.get(symbol, hint) for symbol, hint in self.hints.items()})
        return tidy(SizePrinter().doprint(expression))

    def size_of(self, x: torch.Tensor) -> list[str]:
        return [self.python(size) for size in x.shape]

    def lines(self) -> list[str]:
        def spelled(match: re.Match[str]) -> str:
            return f"({self.python(self.tracer.symbolic[int(match[1])])})"

        return [tidy(re.sub(r"`(\d+)`", spelled, line)) for line in self.tracer.lines]


def require_plain(leaf: Any) -> None:
    if not isinstance(leaf, (torch.Tensor, *PLAIN_ARGUMENTS)) or isinstance(leaf, torch.Size):
        kind = "size" if isinstance(leaf, torch.SymInt | torch.Size) else type(leaf).__name__
        raise Objection(f"it returns a {kind}, and hone takes tensors, alone or in tuples, lists and dicts")
