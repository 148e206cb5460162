"""Learns a GPU MODE task's tensors by running its reference.py, and writes the files of the matching problem.

A task names its cases by the arguments of generate_input(). Each integer argument is varied in turn: one that changes
the size of a tensor is a dimension, and any other number is a parameter. Texts and flags make the families.
Beside tensors, the data may hold settings, which a problem.py puts back for the task's own functions.
"""

import ast
import importlib
import inspect
import json
import math
import textwrap
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import torch

from .draft import Draft, Names, Tensor, listed
from .trace import map_leaves, tensors_in

Spec = dict[str, Any]
Place = tuple[int | str, ...]  # the indices and keys that lead to something in the data
reference: Any = importlib.import_module("reference")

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
    tensors = [{unpack}]
    return [torch.zeros_like(x) if i in SPARE else x for i, x in enumerate(tensors)]


def as_data(inputs, {dims}):
    data = [x.to(dtype) for x, dtype in zip(inputs, DTYPES)]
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
    settings: dict[Place, Any]  # what else is in `data`

    def sizes(self) -> list[int]:
        """The tensors', and then the settings that are integers."""
        numbers = [value for value in self.settings.values() if type(value) is int]
        return [size for x in self.tensors for size in x.shape] + numbers


def by_place(value: Any, place: Place = ()) -> dict[Place, Any]:
    if type(value) not in (tuple, list, dict):
        return {place: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {inner: leaf for key, item in items for inner, leaf in by_place(item, (*place, key)).items()}


def subscripts(place: Place) -> str:
    return "data" + "".join(f"[{key!r}]" for key in place)


def with_tensors(data: Any, tensors: list[torch.Tensor]) -> Any:
    copies = (x.clone() for x in tensors)
    return map_leaves(data, lambda leaf: next(copies) if isinstance(leaf, torch.Tensor) else leaf)


def results_for(data: Any) -> list[torch.Tensor]:
    result = reference.ref_kernel(data)
    results = list(result) if isinstance(result, tuple | list) else [result]
    for i, x in enumerate(results):
        if not isinstance(x, torch.Tensor):
            raise TypeError(f"item {i} of what ref_kernel() returns is a {type(x).__name__}; hone takes only tensors")
    return results


def sample(spec: Spec) -> Sample:
    data = reference.generate_input(**spec)
    settings = {place: leaf for place, leaf in by_place(data).items() if not isinstance(leaf, torch.Tensor)}
    for place, leaf in settings.items():
        if not isinstance(leaf, int | float | str | torch.dtype | None):
            raise TypeError(
                f"{subscripts(place)} from generate_input() is a {type(leaf).__name__}; hone takes tensors, numbers "
                "and texts, in tuples, lists and dicts"
            )
    tensors = tensors_in(data)
    return Sample(spec, data, tensors + results_for(with_tensors(data, tensors)), len(tensors), settings)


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
        self.task, self.fresh_name = task, Names().fresh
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
        at_base = {key: self.base.spec[key] for key in [*self.dims, "seed"] if key in self.base.spec}
        others = [sample(spec) for spec in {str(spec | at_base): spec | at_base for spec in specs}.values()]
        self.places = [place for place in by_place(self.base.data) if place not in self.base.settings]
        self.is_flat = not self.base.settings and all(place in ((), (i,)) for i, place in enumerate(self.places))
        self.dtypes = self.common_types(samples + others)
        formulas = iter([fit(axis, samples, varied, self.names) for axis in range(len(self.base.sizes()))])
        self.formulas = [[next(formulas) for _ in x.shape] for x in self.base.tensors]
        self.settings = self.fit_settings(formulas, samples + others)
        self.find_buffers()

    def fit_settings(self, formulas: Iterator[str | None], others: list[Sample]) -> dict[Place, str]:
        """As Python. A kernel sees none of them, so they have to follow from the shape."""
        settings = {}
        for place, value in self.base.settings.items():
            text = next(formulas) if type(value) is int else repr(value)
            is_constant = text == repr(value) and all(other.settings.get(place) == value for other in others)
            if text is None or (text == repr(value) and not is_constant):
                raise ValueError(f"{subscripts(place)} changes from case to case, and does not follow from the sizes")
            settings[place] = text if is_constant else f"round({text})"
        return settings

    def common_types(self, samples: list[Sample]) -> list[torch.dtype]:
        """An input that holds integers in some cases and reals in others, as a mask may, is taken as reals."""
        if len({tuple(x.dim() for x in s.tensors) for s in samples}) > 1:
            raise ValueError("the number or the ranks of the task's tensors change from case to case, as hone's cannot")
        dtypes = []
        for i, versions in enumerate(zip(*(s.tensors for s in samples), strict=True)):
            dtype = next((x.dtype for x in versions if x.is_floating_point()), versions[0].dtype)
            others = [x for x in versions if x.dtype != dtype]
            if any(
                i >= self.base.taken or x.is_floating_point() or not x.to(dtype).to(x.dtype).equal(x) for x in others
            ):
                raise ValueError("the types of the task's tensors change from case to case, which hone's cannot")
            self.is_flat = self.is_flat and not others
            dtypes.append(dtype)
        return dtypes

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
            results = (results_for(with_tensors(self.base.data, trial)) for trial in trials)
            if not all(all(map(torch.equal, result, tensors[taken:])) for result in results):
                continue
            free = (j for j in range(taken, len(tensors)) if j not in self.buffers.values())
            alike = [j for j in free if (tensors[j].dtype, self.formulas[j]) == (tensors[i].dtype, self.formulas[i])]
            if alike:
                self.buffers[i] = alike[0]
            else:
                self.spare.append(i)
        self.inputs = [i for i in range(taken) if i not in self.buffers]
        self.outputs = list(range(taken, len(tensors)))
        items = unpacked_names(len(self.base.data) if isinstance(self.base.data, tuple | list) else 1)
        starts = [items[place[0]] if place and isinstance(place[0], int) else "x" for place in self.places]
        wishes = [
            next((key for key in place[::-1] if isinstance(key, str)), start)
            for place, start in zip(self.places, starts, strict=True)
        ]
        self.tensor_names = {i: self.fresh_name("unused" if i in self.spare else wishes[i]) for i in range(taken)}
        self.tensor_names |= {j: self.tensor_names[i] for i, j in self.buffers.items()}
        self.tensor_names |= {j: self.fresh_name("out") for j in self.outputs if j not in self.tensor_names}

    def tensors(self, numbers: list[int]) -> list[Tensor]:
        for i in numbers:
            if None in self.formulas[i]:
                raise ValueError(
                    f"a size of {self.tensor_names[i]} is neither a sum nor a product of {', '.join(self.dims)}"
                )
        return [Tensor(self.tensor_names[i], self.dtypes[i], list(map(str, self.formulas[i]))) for i in numbers]

    def cases(self, specs: list[Spec]) -> list[str]:
        return [
            " ".join(
                [
                    "x".join(str(spec[dim]) for dim in self.dims),
                    self.family(spec),
                    *(str(spec[name]) for name in self.parameters),
                ]
            )
            for spec in (self.defaults | spec for spec in specs)
        ]

    def draft(self) -> Draft:
        task, names, dims = self.task, self.tensor_names, [self.names[dim] for dim in self.dims]
        draft = Draft("the GPU MODE task " + task["title"], dims, self.tensors(self.inputs), self.tensors(self.outputs))
        draft.keys["families"] = listed(self.families)
        if self.parameters:
            draft.keys["parameters"] = "".join(
                f"\n  {self.names[key]}: {self.base.spec[key]}" for key in self.parameters
            )
        takes, returns = [names[i] for i in range(self.base.taken)], [names[j] for j in self.outputs]
        places = "" if self.is_flat else f", places: {json.dumps(dict(zip(takes, self.places, strict=True)))}"
        draft.keys["call"] = f"{{takes: {listed(takes)}, returns: {listed(returns)}{places}}}"
        if board := task["board"]:
            draft.keys["board"] = f"{{name: {json.dumps(board['name'])}, gpus: {listed(board['gpus'])}}}"
        else:
            draft.keys["# board"] = "{name: NAME, gpus: [H100]}  # no competition file above the task names it"
        scored = task["benchmarks"][-1:] if task["ranking"] == "last" else task["benchmarks"]
        tests = task["tests"] + [spec for spec in task["benchmarks"] if spec not in scored]
        cases = {"benchmarks": scored, "emulated": self.small[:1], "small": self.small[:1], "tests": tests}
        draft.cases = {key: self.cases(specs) for key, specs in cases.items()}
        draft.files = {"problem.py": self.problem_py(), "notes.md": self.notes()}
        rule = {"last": "its last benchmark alone", "mean": "the arithmetic mean", "geom": "the geometric mean"}
        draft.choices = [f"The board ranks by {rule[task['ranking']]}."]
        return draft

    def data_text(self, value: Any, place: Place = ()) -> str:
        """Python that puts the list `data` together again."""
        if type(value) is dict:
            return "{" + ", ".join(f"{key!r}: {self.data_text(x, (*place, key))}" for key, x in value.items()) + "}"
        if type(value) in (tuple, list):
            items = "".join(f"{self.data_text(x, (*place, i))}, " for i, x in enumerate(value)).rstrip()
            return f"({items})" if type(value) is tuple else f"[{items}]"
        return self.settings.get(place) or f"data[{self.places.index(place)}]"

    def problem_py(self) -> str:
        numbers = ", ".join(f'"{self.names[key]}": ("{key}", {kind})' for key, kind in self.kinds.items())
        buffers = ""
        for i in self.buffers:
            size = ", ".join(f"round({formula})" for formula in self.formulas[i])
            buffers += f"    data.insert({i}, data[0].new_zeros([{size}], dtype={self.dtypes[i]}))\n"
        return PROBLEM_PY.format(
            dims=", ".join(self.names[dim] for dim in self.dims),
            numbers=f"{{{numbers}}}",
            families=self.families,
            spare=[self.inputs.index(i) for i in self.spare],
            dtypes=", ".join(str(self.dtypes[i]) for i in self.inputs),
            seed=", seed=seed" if self.has_seed else "",
            unpack=", ".join(subscripts(self.places[i]) for i in self.inputs),
            buffers=buffers,
            data=self.data_text(self.base.data),
            result="outputs" if len(self.outputs) > 1 else "outputs[0]",
        )

    def notes(self) -> str:
        source = reference.__loader__.get_source("reference")
        spare = "".join(f"`{self.tensor_names[i]}` holds nothing, and is not to be written.\n" for i in self.spare)
        description = textwrap.dedent(self.task["description"]).strip()
        return f"{description}\n\n{spare}The board makes and checks its cases so:\n\n```python\n{source.strip()}\n```\n"


def serve(request: bytes) -> list[bytes]:
    for name in ("generate_input", "ref_kernel", "check_implementation"):
        if not hasattr(reference, name):
            raise TypeError(f"reference.py does not define {name}")
    task = json.loads(request)
    return [json.dumps(Survey(task).draft().as_json(task)).encode()]
