"""A problem as an importer sees it, and the text of its problem.yaml."""

import ast
import json
import keyword
import re
from dataclasses import dataclass, field
from typing import Any

from .refusal import Refusal

Values = dict[str, int]  # of a shape's dimensions

# What a tensor or a dimension cannot be called, since its name goes into C++, problem.py and problem.yaml.
RESERVED = """
    alignas alignof asm auto bitand bitor bool case catch char compl concept const consteval constexpr constinit
    decltype default delete do double enum explicit export extern false float friend goto inline int long mutable
    namespace new noexcept nullptr operator private protected public register requires short signed sizeof static struct
    switch template this throw true typedef typeid typename union unsigned using virtual void volatile xor
    accuracy device family inputs outputs read residuals seed atol rms rtol null
    F math max min ceil floor round torch generate reference check
    benchmark custom given isinstance name original result stored widened
"""


class Names:
    def __init__(self) -> None:
        self.taken = {*RESERVED.split(), *keyword.kwlist}

    def fresh(self, wish: str) -> str:
        name = re.sub(r"[\W_]+", "_", wish, flags=re.ASCII).strip("_") or "x"
        name = name if name[0].isalpha() and not re.fullmatch(r"t\d+", name) else "x" + name  # a trace has t1, t2...
        name = next(each for each in (name, *(f"{name}_{i}" for i in range(1, 9999))) if each not in self.taken)
        self.taken.add(name)
        return name


def formula(python: str) -> str:
    """problem.yaml's form of a Python expression in integers."""

    def convert(node: ast.expr) -> str:
        match node:
            case ast.Constant(value=int() as value) | ast.Name(id=value):
                return str(value)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return f"-({convert(operand)})"
            case ast.BinOp(left=left, op=ast.Pow(), right=ast.Constant(value=int() as power)) if 0 < power < 9:
                return "*".join([f"({convert(left)})"] * power)
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in forms:
                return forms[type(operator)].format(f"({convert(left)})", f"({convert(right)})")
            case ast.Call(func=function, args=args) if (name := ast.unparse(function).split(".")[-1]) in functions:
                return f"{functions[name]}({', '.join(map(convert, args))})"
        raise Refusal(f"the size {python} is beyond hone's formulas")

    forms = {ast.Add: "{}+{}", ast.Sub: "{}-{}", ast.Mult: "{}*{}", ast.Div: "{}/{}"}
    forms |= {ast.FloorDiv: "floor({}/{})", ast.Mod: "{0}-{1}*floor({0}/{1})"}
    functions = {"min": "min", "max": "max", "floor": "floor", "ceil": "ceil", "trunc": "floor", "float": ""}
    return tidy(convert(ast.parse(python, mode="eval").body))


def tidy(python: str) -> str:
    """Without needless parentheses."""
    return ast.unparse(ast.parse(python))


def listed(items: Any) -> str:
    return f"[{', '.join(json.dumps(item) if ',' in str(item) else str(item) for item in items)}]"


def number(value: float) -> str:
    """As YAML reads it."""
    return re.sub(r"^(\d+)e", r"\1.0e", f"{value:.3g}")


@dataclass
class Tensor:
    name: str
    dtype: Any
    dims: list[str]  # formulas
    role: str = ""


@dataclass
class Draft:
    title: str
    dims: list[str]
    inputs: list[Tensor]
    outputs: list[Tensor]
    keys: dict[str, str] = field(default_factory=dict)  # further ones, with their values as YAML
    tolerances: dict[str, dict[str, float]] = field(default_factory=dict)
    cases: dict[str, list[str]] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    choices: list[str] = field(default_factory=list)  # what the user is told

    def case(self, values: Values, *words: Any) -> str:
        return " ".join(["x".join(str(values[dim]) for dim in self.dims), *map(str, words)])

    def yaml(self, request: dict[str, Any]) -> str:
        def entry(tensor: Tensor) -> str:
            dtype = str(tensor.dtype).removeprefix("torch.")
            if dtype not in request["types"]:
                raise Refusal(f"{tensor.name} holds {dtype}, which is not among hone's types")
            parts = [f"type: {request['types'][dtype]}"] + [f"dims: {listed(tensor.dims)}"] * (tensor.role != "scalar")
            return f"  {tensor.name}: {{{', '.join(parts + [f'role: {tensor.role}'] * bool(tensor.role))}}}"

        lines = ["# Made by `hone problem import`. docs/problems.md describes this file."]
        lines += [f"title: {json.dumps(self.title)}", f"io: {request['io']}", f"shape: {listed(self.dims)}"]
        lines += ["inputs:", *map(entry, self.inputs), *["outputs:"] * bool(self.outputs), *map(entry, self.outputs)]
        lines += [
            "",
            *(f"{key}: {value}".replace(" \n", "\n") for key, value in self.keys.items()),
            *["tolerance:"] * bool(self.tolerances),
        ]
        for name, parts in self.tolerances.items():
            lines += [f"  {name}: {{{', '.join(f'{key}: {number(value)}' for key, value in parts.items())}}}"]
        lines += ["# start: [simple.cu]  # without a kernel to start from, a model writes the first"]
        for key, cases in self.cases.items():
            lines += ["", f"{key}:", *(f"  - {case}" for case in dict.fromkeys(cases))] if cases else []
        return "\n".join(lines) + "\n"

    def as_json(self, request: dict[str, Any]) -> dict[str, Any]:
        return {"files": self.files | {"problem.yaml": self.yaml(request)}, "choices": self.choices}
