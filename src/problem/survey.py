"""Learns a GPU MODE task's tensors by running its reference.py, and writes the files of the matching problem.

A task names its cases by the arguments of generate_input(). Each integer argument is varied in turn: one that changes
the size of a tensor is a dimension, and any other number is a parameter. Texts and flags make the families.
"""

import ast
import importlib
import inspect
import json
import keyword
import math
import re
import textwrap
from fractions import Fraction
from typing import Any, NamedTuple

import torch

Spec = dict[str, Any]
reference: Any = importlib.import_module("reference")

# Names that a field of the plan's struct cannot have, among those that a task may well use.
RESERVED = {"auto", "case", "default", "double", "family", "float", "int", "long", "new", "read", "residuals", "seed"}
RESERVED |= {"accuracy", "device", "short", "signed", "switch", "template", "inputs", "outputs", *keyword.kwlist}

PROBLEM_PY = '''"""Joins the board's own generator, reference and check, in reference.py, to hone."""

import reference as board
import torch

NUMBERS = {numbers}  # hone's name: the board's name and type
FAMILIES = {families}
SPARE = {spare}  # the inputs that are only room for a result
DTYPES = [{dtypes}]


def generate(family, seed, **values):
    spec = {{theirs: kind(values[ours]) for ours, (theirs, kind) in NUMBERS.items()}}
    data = board.generate_input(**spec, **FAMILIES[family]{seed})
    tensors = {unpack}
    return [torch.zeros_like(x) if i in SPARE else x for i, x in enumerate(tensors)]


def as_data(inputs, {dims}):
    data = [x.to(dtype, copy=True) for x, dtype in zip(inputs, DTYPES)]
{buffers}    return {data}


def reference(*inputs, {dims}):
    return board.ref_kernel(as_data(inputs, {dims}))


def check(inputs, outputs, {dims}):
    verdict = board.check_implementation(as_data(inputs, {dims}), {result})
    return verdict if isinstance(verdict, tuple) else (not verdict, verdict)  # older tasks give only a complaint
'''


class Sample(NamedTuple):
    spec: Spec
    data: Any
    tensors: list[torch.Tensor]  # those in `data`, then the reference's results
    taken: int  # how many of them are in `data`

    def sizes(self) -> list[int]:
        return [size for x in self.tensors for size in x.shape]


def as_tensors(value: Any, function: str) -> list[torch.Tensor]:
    values = list(value) if isinstance(value, tuple | list) else [value]
    for i, x in enumerate(values):
        if not isinstance(x, torch.Tensor):
            raise TypeError(f"item {i} of what {function}() returns is a {type(x).__name__}; hone takes only tensors")
    return values


def results_for(data: Any) -> list[torch.Tensor]:
    copy = tuple(x.clone() for x in data) if isinstance(data, tuple | list) else data.clone()
    return as_tensors(reference.ref_kernel(copy), "ref_kernel")


def sample(spec: Spec) -> Sample:
    data = reference.generate_input(**spec)
    tensors = as_tensors(data, "generate_input")
    return Sample(spec, data, tensors + results_for(data), len(tensors))


def weight(spec: Spec) -> int:
    return math.prod(max(value, 1) for key, value in spec.items() if type(value) is int and key != "seed")


def vary(base: Spec, key: str, specs: list[Spec]) -> list[Sample]:
    """Up to two samples that differ from the base in this argument alone. The task may refuse some values."""
    found: list[Sample] = []
    listed = sorted({spec[key] for spec in specs if key in spec})
    for value in dict.fromkeys([2 * base[key], 3 * base[key], *listed[:3]]):
        if value != base[key] and len(found) < 2:
            try:
                found.append(sample(base | {key: value}))
            except (AssertionError, KeyError, RuntimeError, ValueError):
                continue
    return found


def term(factor: Fraction, names: list[str]) -> str:
    product = " * ".join(([] if factor.numerator == 1 and names else [str(factor.numerator)]) + names)
    return product if factor.denominator == 1 else f"{product} / {factor.denominator}"


def fit(axis: int, samples: list[Sample], varied: dict[str, list[Sample]], names: dict[str, str]) -> str | None:
    """A formula for one size: a sum of multiples of the dimensions, or else a product of them."""
    base, size = samples[0].spec, samples[0].sizes()[axis]
    changed = {key: others[0] for key, others in varied.items() if others[0].sizes()[axis] != size}
    slopes = {key: Fraction(s.sizes()[axis] - size, s.spec[key] - base[key]) for key, s in changed.items()}
    offset = size - sum((slope * base[key] for key, slope in slopes.items()), Fraction())
    if all(offset + sum(slope * s.spec[key] for key, slope in slopes.items()) == s.sizes()[axis] for s in samples):
        terms = [term(slope, [names[key]]) for key, slope in slopes.items()]
        return " + ".join(terms + ([term(offset, [])] if offset else []))
    keys = [
        key
        for key, s in changed.items()
        for _ in range(round(math.log(s.sizes()[axis] / size, s.spec[key] / base[key])))
    ]
    factor = Fraction(size, math.prod(base[key] for key in keys))
    if all(factor * math.prod(s.spec[key] for key in keys) == s.sizes()[axis] for s in samples):
        return term(factor, [names[key] for key in keys])
    return None


def unpacked_names(count: int) -> list[str]:
    """What ref_kernel() calls its inputs, from a line such as `a, b, c = data`."""
    functions = ast.walk(ast.parse(reference.__loader__.get_source("reference")))
    for function in (node for node in functions if isinstance(node, ast.FunctionDef) and node.name == "ref_kernel"):
        for node in ast.walk(function):
            targets = node.targets[0] if isinstance(node, ast.Assign) else None
            if isinstance(targets, ast.Tuple) and len(targets.elts) == count:
                return [name.id if isinstance(name, ast.Name) else "x" for name in targets.elts]
    return ["x"] * count


class Survey:
    def __init__(self, task: Spec) -> None:
        self.task, self.taken_names = task, set(RESERVED)
        specs = task["tests"] + task["benchmarks"]
        if not task["tests"] or not task["benchmarks"] or not all(isinstance(spec, dict) for spec in specs):
            raise ValueError("task.yml needs lists of tests and benchmarks, each like {size: 1024, seed: 1}")
        arguments = inspect.signature(reference.generate_input).parameters.values()
        self.defaults = {each.name: each.default for each in arguments if each.default is not each.empty}
        self.has_seed = any("seed" in spec for spec in specs)
        self.keys = [key for key in dict.fromkeys(key for spec in specs for key in spec) if key != "seed"]
        specs = [self.defaults | spec for spec in specs]
        self.small = sorted((self.defaults | spec for spec in task["tests"]), key=weight)[:3]
        self.base = sample(self.small[0])

        numbers = [key for key in self.keys if all(type(spec.get(key)) in (int, float) for spec in specs)]
        self.kinds = {key: "int" if all(type(spec[key]) is int for spec in specs) else "float" for key in numbers}
        varied = {key: vary(self.base.spec, key, specs) for key in numbers if self.kinds[key] == "int"}
        varied = {key: others for key, others in varied.items() if others and others[0].sizes() != self.base.sizes()}
        if not varied:
            raise ValueError("no argument of generate_input() changes the size of a tensor, so the task has no shape")
        self.dims, self.parameters = list(varied), [key for key in numbers if key not in varied]
        self.names = {key: self.fresh_name(key) for key in numbers}
        self.families: dict[str, Spec] = {}
        for spec in specs:
            self.family(spec)

        samples = [self.base, *(s for others in varied.values() for s in others), *map(sample, self.small[1:])]
        if len({tuple((x.dtype, x.dim()) for x in s.tensors) for s in samples}) > 1:
            raise ValueError("the types or ranks of the task's tensors change from case to case, which hone's cannot")
        formulas = iter([fit(axis, samples, varied, self.names) for axis in range(len(self.base.sizes()))])
        self.formulas = [[next(formulas) for _ in x.shape] for x in self.base.tensors]
        self.find_buffers()

    def fresh_name(self, wish: str) -> str:
        name = re.sub(r"\W", "_", wish, flags=re.ASCII).strip("_") or "x"
        name = name if name[0].isalpha() else "x" + name
        name = next(each for each in (name, *(f"{name}{i}" for i in range(1, 999))) if each not in self.taken_names)
        self.taken_names.add(name)
        return name

    def family(self, spec: Spec) -> str:
        words = {key: spec[key] for key in self.keys if key not in self.kinds and key in spec}
        if words not in self.families.values():
            wish = "_".join(value if isinstance(value, str) else f"{key}_{value}" for key, value in words.items())
            self.families[self.fresh_name(wish or "board")] = words
        return next(name for name, other in self.families.items() if other == words)

    def find_buffers(self) -> None:
        """A tensor that the reference never reads is room for a result, if there is one of its type and shape."""
        tensors, taken = self.base.tensors, self.base.taken
        self.buffers: dict[int, int] = {}  # from its place in the data to the result's
        self.spare: list[int] = []
        for i in range(1, taken):
            trials = ([*tensors[:i], torch.full_like(tensors[i], fill), *tensors[i + 1 : taken]] for fill in (0, 1))
            if not all(all(map(torch.equal, results_for(trial), tensors[taken:])) for trial in trials):
                continue
            free = (j for j in range(taken, len(tensors)) if j not in self.buffers.values())
            alike = [j for j in free if (tensors[j].dtype, self.formulas[j]) == (tensors[i].dtype, self.formulas[i])]
            if alike:
                self.buffers[i] = alike[0]
            else:
                self.spare.append(i)
        self.inputs = [i for i in range(taken) if i not in self.buffers]
        self.outputs = list(range(taken, len(tensors)))
        wishes = unpacked_names(taken)
        self.tensor_names = {i: self.fresh_name("unused" if i in self.spare else wishes[i]) for i in range(taken)}
        self.tensor_names |= {j: self.tensor_names[i] for i, j in self.buffers.items()}
        self.tensor_names |= {j: self.fresh_name("out") for j in self.outputs if j not in self.tensor_names}

    def tensor_lines(self, places: list[int]) -> list[str]:
        lines = []
        for i in places:
            name, dtype = self.tensor_names[i], str(self.base.tensors[i].dtype).removeprefix("torch.")
            if dtype not in self.task["types"]:
                raise ValueError(f"{name} holds {dtype}, which is not among hone's types")
            if None in self.formulas[i]:
                raise ValueError(f"a size of {name} is neither a sum nor a product of {', '.join(self.dims)}")
            lines.append(f"  {name}: {{type: {self.task['types'][dtype]}, dims: {listed(self.formulas[i])}}}")
        return lines

    def case_lines(self, key: str, specs: list[Spec]) -> list[str]:
        cases = []
        for spec in (self.defaults | spec for spec in specs):
            shape = "x".join(str(spec[dim]) for dim in self.dims)
            cases.append(" ".join([f"  - {shape}", self.family(spec), *(str(spec[name]) for name in self.parameters)]))
        return ["", f"{key}:", *dict.fromkeys(cases)]

    def problem_yaml(self) -> str:
        task, names = self.task, self.tensor_names
        lines = ["# Made by `hone problem import`. docs/problems.md describes this file."]
        lines += [f"title: {json.dumps('the GPU MODE task ' + task['title'])}", f"io: {task['io']}"]
        lines += [f"shape: {listed([self.names[dim] for dim in self.dims])}"]
        lines += ["inputs:", *self.tensor_lines(self.inputs), "outputs:", *self.tensor_lines(self.outputs), ""]
        lines += [f"families: {listed(list(self.families))}"]
        if self.parameters:
            lines += ["parameters:", *(f"  {self.names[key]}: {self.base.spec[key]}" for key in self.parameters)]
        takes, returns = [names[i] for i in range(self.base.taken)], [names[j] for j in self.outputs]
        lines += [f"call: {{takes: {listed(takes)}, returns: {listed(returns)}}}"]
        if board := task["board"]:
            lines += [f"board: {{name: {json.dumps(board['name'])}, gpus: {listed(board['gpus'])}}}"]
        else:
            lines += ["# board: {name: NAME, gpus: [H100]}  # no competition file above the task names it"]
        lines += ["# start: [simple.cu]  # without a kernel to start from, a model writes the first"]
        scored = task["benchmarks"][-1:] if task["ranking"] == "last" else task["benchmarks"]
        rule = {"last": "its last benchmark alone", "mean": "the arithmetic mean", "geom": "the geometric mean"}
        lines += ["", f"# The board ranks by {rule[task['ranking']]}.", *self.case_lines("benchmarks", scored)[1:]]
        lines += self.case_lines("emulated", self.small[:1]) + self.case_lines("small", self.small[:1])
        lines += self.case_lines("tests", task["tests"] + [spec for spec in task["benchmarks"] if spec not in scored])
        return "\n".join(lines) + "\n"

    def problem_py(self) -> str:
        tensors, is_tuple = self.base.tensors, isinstance(self.base.data, tuple | list)
        numbers = ", ".join(f'"{self.names[key]}": ("{key}", {kind})' for key, kind in self.kinds.items())
        buffers = ""
        for i in self.buffers:
            size = ", ".join(f"round({formula})" for formula in self.formulas[i])
            buffers += f"    data.insert({i}, data[0].new_zeros([{size}], dtype={tensors[i].dtype}))\n"
        return PROBLEM_PY.format(
            dims=", ".join(self.names[dim] for dim in self.dims),
            numbers=f"{{{numbers}}}",
            families=self.families,
            spare=[self.inputs.index(i) for i in self.spare],
            dtypes=", ".join(str(tensors[i].dtype) for i in self.inputs),
            seed=", seed=seed" if self.has_seed else "",
            unpack=f"[data[i] for i in {self.inputs}]" if is_tuple else "[data]",
            buffers=buffers,
            data="tuple(data)" if is_tuple else "data[0]",
            result="outputs" if len(self.outputs) > 1 else "outputs[0]",
        )

    def notes(self) -> str:
        source = reference.__loader__.get_source("reference")
        spare = "".join(f"`{self.tensor_names[i]}` holds nothing, and is not to be written.\n" for i in self.spare)
        description = textwrap.dedent(self.task["description"]).strip()
        return f"{description}\n\n{spare}The board makes and checks its cases so:\n\n```python\n{source.strip()}\n```\n"


def listed(items: list[Any]) -> str:
    return f"[{', '.join(map(str, items))}]"


def serve(request: bytes) -> list[bytes]:
    for name in ("generate_input", "ref_kernel", "check_implementation"):
        if not hasattr(reference, name):
            raise TypeError(f"reference.py does not define {name}")
    survey = Survey(json.loads(request))
    files = {"problem.yaml": survey.problem_yaml(), "problem.py": survey.problem_py(), "notes.md": survey.notes()}
    return [text.encode() for file in files.items() for text in file]
