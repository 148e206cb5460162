"""Importing the definitions of SOL-ExecBench and FlashInfer-Bench. These are made up, in their format."""

import json
import unittest

import torch
from importing import Refusal, WithHone, serve

REFERENCE = """import torch

def run(x, norm_weight, eps):
    y = x.float() * torch.rsqrt(x.float().square().mean(-1, keepdim=True) + eps) * norm_weight
    return {"halves": y[:, ::2].to(torch.bfloat16), "total": y.sum(-1)}
"""
DEFINITION = {
    "name": "halved_norm",
    "axes": {
        "rows": {"type": "var"},
        "width": {"type": "const", "value": 16384},
        "half": {"type": "expr", "expression": "(width + 1) // 2"},
    },
    "inputs": {
        "x": {"shape": ["rows", "width"], "dtype": "bfloat16"},
        "norm_weight": {"shape": ["width"], "dtype": "float32"},
        "eps": {"shape": None, "dtype": "float32"},
    },
    "outputs": {
        "total": {"shape": ["rows"], "dtype": "float32"},
        "halves": {"shape": ["rows", "half"], "dtype": "bfloat16"},
    },
    "reference": REFERENCE,
}


def workloads(*rows, **inputs):
    return [{"axes": {"rows": count}, "inputs": {"eps": {"type": "scalar", "value": 1e-5}} | inputs} for count in rows]


def lines(items):
    return "".join(json.dumps(item) + "\n" for item in items)


def import_definition(text=None, loads=None, **changes):
    source, loads = text or json.dumps(DEFINITION | changes), lines(workloads(2, 9)) if loads is None else loads
    return serve("definition", file="d.json", source=source, workloads_file="w.jsonl", workloads=loads)["files"]


class InProcess(unittest.TestCase):
    def test_large_constant_gets_a_small_value_too_unless_the_reference_insists(self):
        self.assertIn("choices: {width: [64, 16384]}", import_definition()["problem.yaml"])
        strict = REFERENCE.replace("    y =", "    assert x.shape[1] == 16384\n    y =")
        yaml = import_definition(reference=strict)["problem.yaml"]
        self.assertIn("x: {type: bf16, dims: [rows, 16384]}", yaml)
        self.assertIn("emulated:\n  - 2\n", yaml)

    def test_many_workloads_give_a_few_benchmarks_and_the_rest_are_tests(self):
        yaml = import_definition(loads=lines(workloads(*range(16))))["problem.yaml"]
        self.assertIn("benchmarks:\n" + "".join(f"  - {rows}x16384\n" for rows in range(1, 16, 2)), yaml)
        self.assertIn("tests:\n" + "".join(f"  - {rows}x16384\n" for rows in range(2, 16, 2)), yaml)

    def test_custom_generator_gets_every_axis(self):
        maker = (
            "def make(axes, device):\n    assert axes['half'] == (axes['width'] + 1) // 2\n"
            "    x = torch.rand(axes['rows'], axes['width'], device=device)\n"
            "    return {'x': x + 7, 'norm_weight': x[0], 'eps': 0.5}\n"
        )
        custom = dict.fromkeys(DEFINITION["inputs"], {"type": "custom"})  # noqa: RUF024
        import_definition(
            reference=REFERENCE + maker, custom_inputs_entrypoint="make", loads=lines(workloads(3, **custom))
        )
        x, _, eps = __import__("problem").generate(rows=3, width=10, device="cpu")
        self.assertEqual((x.shape, eps), (torch.Size([3, 10]), 0.5))
        self.assertGreaterEqual(x.min(), 7)

    def test_refusals_name_the_cause(self):
        stored = {"type": "safetensors", "path": "blob/x.safetensors", "tensor_key": "x"}
        odd = DEFINITION["inputs"] | {"x": {"shape": ["rows", "width"], "dtype": "float4_e2m1"}}
        for given, message in [
            ({"text": '{\n"name": }'}, "d.json:2: this is not JSON"),
            ({"text": "{}"}, 'has no "name"'),
            ({"loads": ""}, "has no workloads"),
            ({"loads": "\n{\n"}, "w.jsonl:2: this is not JSON"),
            (
                {"loads": lines(workloads(2, "n/a"))},
                'w.jsonl:2: the axis rows needs a whole number from 1, and has "n/a"',
            ),
            ({"axes": {"rows": {"type": "const", "value": 2.5}}}, "d.json: the axis rows needs a whole number"),
            ({"axes": {"rows": {"type": "var"}}}, "the shape of x has width, which is not under"),
            ({"loads": lines(workloads(2, x=stored))}, "a workload needs blob/x.safetensors"),
            ({"inputs": odd}, "x holds float4_e2m1"),
            ({"reference": REFERENCE.replace("y.sum", "z.sum")}, "reference:5: NameError"),
            ({"reference": REFERENCE.replace("y.sum", "torch.rand_like(y).sum")}, "draws random numbers"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(Refusal, message):
                import_definition(**given)


class Command(WithHone):
    def test_folder_with_its_workloads_passes_the_check(self):
        self.write("norm/definition.json", json.dumps(DEFINITION))
        self.write("norm/workload.jsonl", lines(workloads(2, 9)))
        self.hone("problem", "import", "norm")
        self.assertIn("halves: slightly off", self.hone("problem", "check", "norm"))

    def test_workloads_are_found_in_a_tree_beside_the_definitions(self):
        self.write("set/definitions/norm/halved.json", json.dumps(DEFINITION))
        self.write("set/workloads/norm/halved.jsonl", lines({"workload": each} for each in workloads(5)))
        self.hone("problem", "import", "set/definitions/norm/halved.json")
        self.assertIn("benchmarks:\n  - 5x16384\n", self.read("kernels/halved/problem.yaml"))
