"""Makes a problem of a definition and its workloads, in the format of SOL-ExecBench and FlashInfer-Bench."""

import json
import math
import os
import re
import sys
import types
from pathlib import Path
from typing import Any

import torch

from .definition_files import Json, read_definition, read_workloads
from .draft import Draft, Names, Tensor, Values, formula, tidy
from .file import Redirected
from .refusal import Objection, Refusal, explained
from .tolerance import choose_tolerances

MOST_BENCHMARKS = 8
MOST_EMULATED_BYTES, MOST_MEASURED_BYTES = 1 << 20, 64 << 20
SHRUNK = 64  # a large constant also takes this value, for the emulator
NARROW_TYPES = r"\btorch\.(bfloat16|float16|half)\b"

# For an input that a workload calls random: its name, and a draw in the range that the name implies.
DRAWS = {
    r"(.*_)?(layer)?norm\d*_weight": "1 + {normal} / 10",
    r"(.*_)?(r?std|var|variance)\d*": "{normal}.abs() + 0.1",
    r"(.*_)?cos(_cached)?": "{normal}.cos()",
    r"(.*_)?sin(_cached)?": "{normal}.sin()",
    r"(.*_)?mask": "{uniform}.round()",
    r"(attn|attention|routing)_weights|probs": "{normal}.softmax(-1)",
    r"A_cumsum": "({uniform} / -10).cumsum(-1)",
    r"A_log|g": "-5 * {uniform}",
}

PROBLEM_PY = '''"""Joins the benchmark's own reference, in benchmark.py, to hone."""

{imports}


def reference({names}):
{body}


def generate({dims}, device):
{draws}
'''


def dtype_of(name: str, spec: Json) -> Any:
    if not isinstance(dtype := getattr(torch, spec["dtype"], None), torch.dtype) or "float4" in spec["dtype"]:
        raise Objection(f"{name} holds {spec['dtype']}, which is not among hone's types")
    return dtype


class Definition:
    def __init__(self, definition: Json, workloads: list[Json], folder: Path) -> None:
        self.definition, self.axes, self.folder = definition, definition["axes"], folder
        self.workloads = workloads
        self.inputs, self.outputs, names = definition["inputs"], definition["outputs"], Names()
        self.axis_names = {axis: names.fresh(axis) for axis in self.axes}
        self.names = {name: names.fresh(name) for name in self.inputs}
        self.output_names = [names.fresh(name) for name in self.outputs]
        self.sources = {"benchmark": definition["reference"]}
        if (widened := re.sub(NARROW_TYPES, "torch.float32", definition["reference"])) != definition["reference"]:
            self.sources["widened"] = widened
        self.kinds = {name: self.workloads[0]["inputs"].get(name, {}).get("type", "random") for name in self.inputs}
        self.variable = [axis for axis, spec in self.axes.items() if spec["type"] == "var"]

    def size(self, axis: str) -> str:
        """In Python, and in terms of the axes that vary."""
        if axis in self.variable:
            return self.axis_names[axis]
        if str(axis).isdigit() or self.axes[axis]["type"] == "const":
            return str(int(axis if str(axis).isdigit() else self.axes[axis]["value"]))
        return tidy(re.sub(r"[A-Za-z_]\w*", lambda name: f"({self.size(name[0])})", self.axes[axis]["expression"]))

    def shape_of(self, workload: Json) -> Values:
        given = workload["axes"]
        return {self.axis_names[axis]: int(given.get(axis) or self.axes[axis]["value"]) for axis in self.variable}

    def nbytes(self, values: Values) -> int:
        def length(axis: str) -> int:
            return int(eval(formula(self.size(axis)), {"floor": math.floor}, values))

        tensors = (self.inputs | self.outputs).items()
        return sum(math.prod(map(length, x["shape"] or [])) * dtype_of(name, x).itemsize for name, x in tensors)

    def draw(self, name: str) -> str:
        spec, dtype = self.inputs[name], dtype_of(name, self.inputs[name])
        size = f"[{', '.join(map(self.size, spec['shape'] or []))}]"
        if self.kinds[name] == "scalar":
            values = self.by_shape(lambda workload: workload["inputs"][name]["value"])
            return f"{values} * (1 - float(torch.rand(())) / 2)" if dtype.is_floating_point else values
        if self.kinds[name] == "safetensors":
            return f"stored(*{self.by_shape(lambda workload: self.locate(workload['inputs'][name]))})"
        if self.kinds[name] == "custom":
            return f"custom[{name!r}]"
        if not dtype.is_floating_point:
            least, most = {torch.bool: (0, 2), torch.int8: (-128, 128)}.get(dtype, (-1024, 1024))
            return f"torch.randint({least}, {most}, {size}, device=device)"
        draw = next((draw for pattern, draw in DRAWS.items() if re.fullmatch(pattern, name)), "{normal}")
        if dtype.itemsize == 1:
            draw = "{normal}.clamp(-2, 2)"
        elif draw == "{normal}" and len(spec["shape"] or []) > 1 and re.search(r"(weights?|_projs?)\d*$", name):
            draw += f" / ({self.size(spec['shape'][-1])}) ** 0.5"
        normal, uniform = (f"torch.{kind}({size}, device=device)" for kind in ("randn", "rand"))
        return tidy(draw.format(normal=normal, uniform=uniform))

    def by_shape(self, value_of: Any) -> str:
        """An expression for what the workload of the shape says."""
        table = {tuple(self.shape_of(workload).values()): value_of(workload) for workload in reversed(self.workloads)}
        if len(set(table.values())) == 1:
            return repr(value_of(self.workloads[0]))
        dims = "".join(f"{self.axis_names[axis]}, " for axis in self.variable)
        return f"{table!r}.get(({dims}), {value_of(self.workloads[0])!r})"

    def locate(self, spec: Json) -> tuple[str, str]:
        roots = [Path(os.environ.get("FLASHINFER_TRACE_DIR", self.folder)), self.folder, *self.folder.parents]
        if not (found := [root / spec["path"] for root in roots if (root / spec["path"]).is_file()]):
            raise Objection(f"a workload needs {spec['path']}; name the data set's folder in FLASHINFER_TRACE_DIR")
        return str(found[0].resolve()), spec["tensor_key"]

    def problem_py(self) -> str:
        names, imports = ", ".join(self.names.values()), ["import benchmark", "import torch"]
        body = [f"result = benchmark.run({names})"]
        narrow = [self.names[name] for name, x in self.inputs.items() if x["shape"] and "float16" in x["dtype"]]
        if "widened" in self.sources and narrow:
            imports.append("import widened")
            body = [
                "# The judge wants the result without narrow roundings, and so gives wide inputs.",
                f"result = (benchmark if {narrow[0]}.itemsize < 4 else widened).run({names})",
            ]
        body.append(f"return [result[name] for name in {[*self.outputs]}] if isinstance(result, dict) else result")
        draws = [f"{self.names[name]} = {self.draw(name)}" for name in self.inputs] + [f"return {names}"]
        if "custom" in self.kinds.values():
            axes = ", ".join(f"{axis!r}: int({self.size(axis)})" for axis in self.axes)
            entry = self.definition["custom_inputs_entrypoint"]
            draws.insert(0, f"custom = getattr(benchmark, {entry!r})({{{axes}}}, torch.device(device))")
        if "safetensors" in self.kinds.values():
            imports += ["from safetensors import safe_open\n\n\ndef stored(path, key):"]
            imports += ['    return safe_open(path, "pt").get_tensor(key)']
        return PROBLEM_PY.format(
            imports="\n".join(imports),
            names=names,
            dims=", ".join(self.axis_names[axis] for axis in self.variable),
            body="\n".join("    " + line for line in body),
            draws="\n".join("    " + line for line in draws),
        )

    def measure(self, values: Values) -> tuple[dict[str, dict[str, float]], list[str]]:
        """The tolerances, from the reference at this shape."""
        problem = load({**self.sources, "problem": self.problem_py()})
        dtypes = [dtype_of(name, spec) for name, spec in self.inputs.items()]

        def draw() -> list[Any]:
            made = problem["generate"](**values, device="cpu")
            typed = zip(made if len(dtypes) > 1 else [made], dtypes, strict=True)
            return [x.to(dtype) if isinstance(x, torch.Tensor) else x for x, dtype in typed]

        def solve(inputs: list[Any]) -> dict[str, torch.Tensor]:
            result = problem["reference"](*inputs)
            return dict(zip(self.output_names, result if isinstance(result, tuple | list) else [result], strict=True))

        inputs, state = draw(), torch.get_rng_state()
        solve(inputs)
        if not torch.equal(state, torch.get_rng_state()):
            raise Objection("its reference draws random numbers, so no result is the right one")
        return choose_tolerances(solve, (draw() for _ in range(2)))

    def shrink(self, smallest: Values) -> Values:
        """A shape for the emulator. Large constants become dimensions of two values, if the reference allows that."""
        few = {dim: min(value, 4) for dim, value in smallest.items()}
        constants = [axis for axis, x in self.axes.items() if x["type"] == "const" and x["value"] > 4 * SHRUNK]
        constants = [axis for axis in constants if any(axis in (x["shape"] or []) for x in self.inputs.values())]
        is_free = "safetensors" not in self.kinds.values() and not self.definition.get("constraints")
        for axes in (constants, []) if is_free and self.nbytes(smallest) > MOST_EMULATED_BYTES // 16 else ():
            self.variable += axes
            try:
                self.measure(values := few | {self.axis_names[axis]: SHRUNK for axis in axes})
                return values
            except (RuntimeError, AssertionError, IndexError, ValueError, Objection):
                self.variable = [axis for axis in self.variable if axis not in axes]
        return smallest

    def draft(self) -> Draft:
        if not self.variable:  # a shape needs a dimension
            self.variable = [next(axis for x in self.inputs.values() for axis in x["shape"] or [] if axis in self.axes)]
        emulated = self.shrink(min(map(self.shape_of, self.workloads), key=self.nbytes))
        shapes = sorted(
            {str(values): values for values in map(self.shape_of, self.workloads)}.values(), key=self.nbytes
        )
        measured = ([emulated] + [values for values in shapes[:3] if self.nbytes(values) <= MOST_MEASURED_BYTES])[-1]
        tolerances, reasons = self.measure(measured)

        def tensor(name: str, spec: Json) -> Tensor:
            dims = [formula(self.size(axis)) for axis in spec["shape"] or []]
            return Tensor(name, dtype_of(name, spec), dims, "scalar" if spec["shape"] is None else "")

        inputs = [tensor(self.names[name], spec) for name, spec in self.inputs.items()]
        outputs = list(map(tensor, self.output_names, self.outputs.values()))
        draft = Draft(self.definition["name"], list(emulated), inputs, outputs, tolerances=tolerances)
        is_fixed = "safetensors" in self.kinds.values() or self.definition.get("constraints")
        few_values = [self.axis_names[axis] for axis in self.variable if is_fixed or self.axes[axis]["type"] == "const"]
        if choices := {dim: sorted({values[dim] for values in [emulated, *shapes]}) for dim in few_values}:
            draft.keys["choices"] = json.dumps(choices).replace('"', "")
        step = max(1, (len(shapes) - 1) / (MOST_BENCHMARKS - 1))
        timed = [shapes[round(i * step)] for i in range(min(len(shapes), MOST_BENCHMARKS))]
        cases = {"benchmarks": timed, "emulated": [emulated], "tests": [x for x in shapes if x not in timed]}
        draft.cases = {key: [draft.case(values) for values in some] for key, some in cases.items()}
        draft.files = {f"{name}.py": text for name, text in self.sources.items()} | {"problem.py": self.problem_py()}
        described = [
            f"- `{self.names[name]}`: {x['description']}" for name, x in self.inputs.items() if x.get("description")
        ]
        notes = [self.definition.get("description") or "", *described, *self.definition.get("constraints", [])]
        draft.files["notes.md"] = "\n".join(notes).replace("\0", "").strip() + "\n"
        draft.choices = [f"Timed at {len(timed)} of its {len(shapes)} shapes; the others are tests.", *reasons]
        return draft


def load(sources: dict[str, str]) -> dict[str, Any]:
    """The last module's names. Each may import those before it, and runs on the CPU."""
    names: dict[str, Any] = {}
    for name, text in sources.items():
        module = sys.modules[name] = types.ModuleType(name)
        exec(compile(text, "<problem.py>" if name == "problem" else "reference", "exec"), names := vars(module))
    return names


def serve(text: bytes) -> list[bytes]:
    request = json.loads(text)
    file = request["file"]
    definition = read_definition(request["source"], file)
    workloads = read_workloads(request["workloads"], request["workloads_file"], definition["axes"])
    if not workloads:
        raise Refusal(f"{file} has no workloads to give its sizes; hone looked for {request['workloads_file']}")
    torch.manual_seed(0)
    with explained(file), Redirected("cpu"):
        draft = Definition(definition, workloads, Path(file).absolute().parent).draft()
    return [json.dumps(draft.as_json(request)).encode()]
