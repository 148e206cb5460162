"""`hone profile`, and the commands that take its problems."""

import importlib
import json
import unittest

import torch
from importing import GATE, GATE_KERNEL, WithHone, source_of

PROGRAM = (
    source_of(GATE)
    + """
import sys

class Slow(nn.Module):
    def forward(self, x):
        for _ in range(10):
            x = x.sin()
        return x

class Picky(nn.Module):
    def forward(self, x):
        return x + 1 if x.sum() > 0 else x

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second, self.slow, self.picky = Model(256), Model(256), nn.Sequential(Slow()), Picky()

    def forward(self, x):
        return self.picky(self.slow(self.second(x=self.first(x=x))))

device = "cuda" if torch.cuda.is_available() else "cpu"
net = Net().to(device)
with torch.no_grad():
    for rows in sys.argv[2:] * 3:
        net(torch.randn(int(rows), 256, device=device))
"""
)


class Choice(unittest.TestCase):
    """On made-up times: a block of 100 µs holds a norm of 30 and a product of 60, and another norm takes 20."""

    def choose(self, floor_shares, top=5, steps_of_block=10):
        profile, recorder = (importlib.import_module(f"hone_import.{name}") for name in ("profile", "recorder"))
        groups = {name: recorder.Group(torch.nn.ReLU(), False) for name in ("block", "norm", "product")}
        for i, (name, time, is_inside) in enumerate(
            [("block", 100, 0), ("norm", 30, 1), ("product", 60, 1), ("norm", 20, 0)]
        ):
            variant = groups[name].variants[i] = recorder.Variant(None)
            variant.times, variant.outer = [time], [frozenset([groups["block"]] * is_inside)]
        candidates = []
        for (name, group), share in zip(groups.items(), floor_shares, strict=True):
            candidates.append(candidate := object.__new__(profile.Candidate))
            steps = steps_of_block if name == "block" else 1
            vars(candidate).update(
                group=group, reason="", steps=steps, floor_share=share, problem=name, make_problem=id
            )
        chosen = profile.choose(candidates, {"modules": [], "top": top}, 1)
        return [(candidate.problem, saving) for candidate, saving in chosen]

    def test_time_inside_a_chosen_module_is_not_counted_again(self):
        self.assertEqual(self.choose([0.5, 0.25, 0.75]), [("block", 50), ("norm", 15)])
        self.assertEqual(self.choose([0.5, 0.25, 0.75], top=1), [("block", 50)])

    def test_module_is_left_to_its_parts_if_it_is_long_or_holds_a_chosen_one(self):
        self.assertEqual(self.choose([0.5, 0.25, 0.75], steps_of_block=100), [("norm", 37.5), ("product", 15)])
        self.assertEqual(self.choose([0.75, 0.25, 0.99]), [("norm", 37.5)])


class Profile(WithHone):
    def profile(self, *flags):
        self.write("serve.py", PROGRAM)
        self.hone("profile", "serve.py", "--json", *flags, "--", "--rows", "512", "64")
        return {row["module"]: row for row in json.loads(self.read("out"))["modules"]}

    def test_modules_that_are_alike_become_one_problem_at_their_shapes_and_keep_it(self):
        rows = self.profile("--module", "Model")
        self.assertEqual(
            (rows["first"]["instances"], rows["first"]["calls"], rows["first"]["problem"]), (2, 12, "model")
        )
        self.assertRegex(self.read("kernels/model/problem.yaml"), r"benchmarks:\n(  - (512|64)x256 example\n){2}")
        self.assertRegex(rows["picky"]["remark"], r"serve.py:\d+: a size or a branch depends")
        self.assertGreater(rows["slow.0"]["us"], 0)

        self.write("kernels/model/notes.md", "mine")
        rows = self.profile("--module", "second")
        self.assertEqual({name: row["problem"] for name, row in rows.items() if row["problem"]}, {"first": "model"})
        self.assertEqual(
            (self.read("kernels/model/notes.md"), self.read("runs/profile.yaml").count("{problem")), ("mine", 1)
        )

    def test_program_that_fails_or_has_no_module_is_named_and_leaves_nothing(self):
        for code, words in [
            ("\n1 / 0", "bad.py:2: ZeroDivisionError"),
            ("exit(3)", "ended with 3"),
            ("", "calls no nn.Module"),
        ]:
            self.write("bad.py", code)
            self.assertIn(words, self.hone("profile", "bad.py", status=2))
        self.assertIn("absent.py", self.hone("profile", "absent.py", status=2))
        self.assertIn("hone profile", self.hone("run", "--profiled", status=2))
        self.assertFalse((self.space.path / "kernels").exists())

    def test_run_shares_its_budget_by_the_savings_and_goes_on_after_a_failure(self):
        self.write("gate.py", source_of(GATE))
        self.hone("problem", "import", "gate.py", "--as", "blank")
        tunable = GATE_KERNEL.replace("= 32", "= kThreads").replace(
            "__global__", f"HONE_KNOB(kThreads, 1, {set(range(1, 20))});\n__global__"
        )
        for name in ("large", "small"):
            for file in ("problem.py", "problem.yaml", "original.py"):
                self.write(f"kernels/{name}/{file}", self.read(f"kernels/blank/{file}"))
            self.start_from(name, tunable)
        savings = {"blank": 100, "large": 30, "small": 10}
        self.write(
            "runs/profile.yaml",
            json.dumps({"problems": [{"problem": x, "saving_us": us} for x, us in savings.items()]}),
        )
        self.hone("run", "--profiled", "--attempts", "4", "--json", status=1)
        runs = json.loads(self.read("out"))["runs"]
        self.assertEqual(
            [(run["problem"], run["attempts"]) for run in runs], [("blank", 0), ("large", 3), ("small", 1)]
        )

        self.assertIn("blank is left out", self.hone("export", "--profiled", "--package", "ops", "--sweep", "1"))
        self.assertEqual(list(json.loads(self.read("ops/ops/about.json"))["operators"]), ["large", "small"])

    def test_run_on_a_gpu_times_pytorch_for_the_summary_and_the_prompt(self):
        if not torch.cuda.is_available():
            self.skipTest("needs a GPU")
        self.write("gate.py", source_of(GATE))
        self.space.configure(evaluator="gpu", problem="gate")
        self.hone("problem", "import", "gate.py")
        self.start_from("gate", GATE_KERNEL)
        times = r"eager PyTorch takes [\d.,]+ µs and torch.compile takes [\d.,]+ µs"
        self.assertRegex(self.hone("run", "--attempts", "0"), times)
        self.assertRegex(self.hone("ask"), times)
