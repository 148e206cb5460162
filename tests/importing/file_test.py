"""`hone problem import FILE.py`."""

import json
import re
import unittest

import torch
from importing import GATE, GATE_KERNEL, Refusal, WithHone, import_code, names_in, source_of


def function_of(body, inputs="torch.randn(32, 64)", parameters="x"):
    return f"def f({parameters}):\n    return {body}\ndef get_inputs():\n    return [{inputs}]\n"


def module_of(layers, inputs):
    return f"net = nn.Sequential({layers})\ndef get_inputs():\n    return [{inputs}]\n"


def rms_of(files):
    return float(re.search(r"out: {.*rms: ([^}]+)}", files["problem.yaml"])[1])


class Shapes(unittest.TestCase):
    def test_weights_are_inputs_and_sizes_that_belong_together_are_one_dimension(self):
        yaml = import_code(GATE)["problem.yaml"]
        self.assertIn("x: {type: f32, dims: [batch, x_1]}\n  gain: {type: f32, dims: [x_1]}\noutputs:", yaml)
        self.assertIn("benchmarks:\n  - 64x256 example", yaml)

    def test_convolution_keeps_its_filter_and_gets_a_formula_and_a_least_size(self):
        yaml = import_code(module_of("nn.Conv2d(3, 32, 5, stride=2)", "torch.randn(8, 3, 40, 50)"))["problem.yaml"]
        self.assertIn("dims: [x0_weight_0, 3, 5, 5]", yaml)
        self.assertIn("floor((input_2 - 5) / 2) + 1", yaml)
        self.assertIn("least: {input_2: 5, input_3: 5}", yaml)

    def test_size_that_the_code_tests_or_divides_is_fixed(self):
        for body in (
            "x * 2 if x.shape[1] > 60 else x",
            "x.view(len(x[0]) // 8, -1, 8)[0]",
            "x.unflatten(1, (4, -1)).sum(1)",
        ):
            with self.subTest(body):
                self.assertRegex(import_code(function_of(body))["problem.yaml"], r"x: {type: f32, dims: \[\w+, 64\]}")

    def test_least_sizes_also_hold_together(self):
        yaml = import_code(module_of("nn.Conv2d(3, 4, 3), nn.InstanceNorm2d(4)", "torch.randn(8, 3, 40, 50)"))[
            "problem.yaml"
        ]
        self.assertIn("least: {input_2: 4, input_3: 4}", yaml)

    def test_branch_on_a_size_of_one_keeps_that_size_out(self):
        yaml = import_code(function_of("x * 3 if x.shape[0] == 1 else x * 2"))["problem.yaml"]
        self.assertIn("least: {x_0: 2}", yaml)

    def test_batch_is_only_a_dimension_whose_members_are_independent(self):
        self.assertIn("batch: batch", import_code(function_of("x.softmax(-1)"))["problem.yaml"])
        self.assertNotIn("batch", import_code(function_of("x.softmax(0)"))["problem.yaml"])

    def test_function_that_counts_its_axes_from_the_front_gets_no_batch_that_a_package_would_regroup(self):
        self.assertNotIn("batch", import_code(function_of("x.softmax(1)"))["problem.yaml"])
        self.assertIn("batch: batch", import_code(module_of("nn.Softmax(1)", "torch.randn(32, 64)"))["problem.yaml"])

    def test_step_that_returns_nothing_has_only_tensors_that_are_written_in_place(self):
        step = "def f(p, v, lr):\n    v.add_(p * p)\n    p.sub_(lr * p / v.sqrt())\n"
        yaml = import_code(step + "def get_inputs(): return torch.randn(99), torch.zeros(99), 0.1")["problem.yaml"]
        self.assertEqual((yaml.count("role: inout"), "outputs" in yaml, "emulated:\n  - 48 " in yaml), (2, False, True))

    def test_example_without_a_free_size_still_has_a_shape(self):
        yaml = import_code(function_of("x.exp()", "torch.randn(1, 4)"))["problem.yaml"]
        self.assertIn("choices: {size: [1]}", yaml)

    def test_huge_example_is_never_made_and_is_timed_smaller(self):
        files = import_code(function_of("x.relu()", "torch.rand(1 << 20, 1 << 20)"))
        self.assertIn("benchmarks:\n  - 512x1048576 normal", files["problem.yaml"])
        self.assertIn("less than the example", files["choices"])

    def test_float_is_a_scalar_unless_python_computes_with_it(self):
        given = {"inputs": "torch.randn(32, 64), 0.5, 1", "parameters": "x, rate, dim"}
        self.assertIn(
            "rate: {type: f32, role: scalar}",
            import_code(function_of("(1 - rate) * x.sum(dim)", **given))["problem.yaml"],
        )
        constant = import_code(function_of("x * (2 if rate > 0.4 else 3)", **given))
        self.assertIn("Constants: dim = 1, rate = 0.5.", constant["choices"])

    def test_statistics_of_a_batch_norm_are_written_in_place(self):
        yaml = import_code(module_of("nn.BatchNorm1d(64)", "torch.randn(32, 64)"))["problem.yaml"]
        self.assertEqual(len(re.findall("role: inout", yaml)), 3)

    def test_names_that_cpp_or_hone_has_are_changed(self):
        given = {"inputs": "torch.randn(32), torch.randn(32), torch.randn(32)", "parameters": "new, t1, out"}
        yaml = import_code(function_of("new * t1 + out", **given))["problem.yaml"]
        self.assertEqual(re.findall(r"(?m)^  (\w+): {type", yaml), ["new_1", "xt1", "out", "out_1"])


class Values(unittest.TestCase):
    def test_reference_computes_what_the_module_does_at_another_shape(self):
        code = """
            class Model(nn.Module):
                def __init__(self):
                    super().__init__()
                    self.qkv, self.drop = nn.Linear(32, 96), nn.Dropout(0.5)
                    self.eval()

                def forward(self, x, mask=None):
                    batch, length, _ = x.shape
                    q, k, v = self.qkv(x).view(batch, length, 3, 4, 8).permute(2, 0, 3, 1, 4)
                    scores = (q @ k.mT * length**-1).masked_fill(~mask[:, None, None], float("-inf"))
                    scores[..., 0] += 1
                    return {"y": self.drop(scores.float().softmax(-1) @ v), "none": None, "k": -2.0**k}

            def get_inputs():
                return {"x": torch.randn(4, 20, 32), "mask": torch.rand(4, 20) > 0.1}
        """
        model, reference = names_in(source_of(code))["Model"](), names_in(import_code(code)["problem.py"])["reference"]
        x, mask = torch.randn(3, 13, 32), torch.arange(39).view(3, 13) % 5 > 0
        found = reference(x, mask, model.qkv.weight, model.qkv.bias, batch=3, x_1=13)
        torch.testing.assert_close(found, (model(x, mask)["y"], model(x, mask)["k"]), rtol=0, atol=0)

    def test_indices_stay_in_range_and_weights_of_ones_get_a_spread(self):
        files = import_code(module_of("nn.Embedding(500, 64), nn.RMSNorm(64)", "torch.randint(500, (32, 40))"))
        index, table, gain = names_in(files["problem.py"])["generate"](3, 20, 7, "example", "cpu")
        self.assertEqual((len(table), int(index.max())), (7, 6))
        self.assertGreater(gain.std(), 0.05)

    def test_some_targets_of_a_loss_are_those_that_it_ignores(self):
        given = {"inputs": "torch.randn(99, 50), torch.randint(50, (99,))", "parameters": "x, y"}
        files = import_code(function_of("nn.functional.cross_entropy(x, y)", **given))
        targets = names_in(files["problem.py"])["generate"](1000, 3, "example", "cpu")[1]
        self.assertEqual(targets.unique().tolist(), [-100, 0, 1, 2])

    def test_inputs_get_signs_only_where_the_reference_takes_them(self):
        self.assertIn("[normal, example]", import_code(function_of("x.relu()", "torch.rand(32, 64)"))["problem.yaml"])
        self.assertIn("[example]", import_code(function_of("x.log()", "torch.rand(32, 64)"))["problem.yaml"])

    def test_inputs_with_a_structure_come_from_the_users_own_function(self):
        definite = "(x := torch.randn(4, 20, 20)) @ x.mT + torch.eye(20)"
        files = import_code(function_of("torch.linalg.cholesky(x)", definite))
        self.assertIn("choices: {size: [4]}", files["problem.yaml"])
        self.assertIn(definite, files["original.py"])
        x = names_in(files["problem.py"])["generate"]("example", "cpu")
        self.assertGreater(torch.linalg.eigvalsh(x).min(), 0.9)

    def test_reference_makes_its_constants_where_its_inputs_are(self):
        files = import_code(function_of("x.cuda() * torch.arange(x.shape[1]).cuda() + torch.tensor(2.0)"))
        result = names_in(files["problem.py"])["reference"](torch.empty(3, 5, device="meta"), x_1=5)
        self.assertEqual(result.shape, (3, 5))

    def test_compiled_function_and_recurrent_layer_are_traced_like_others(self):
        self.assertIn("x.exp()", import_code("@torch.compile\n" + function_of("x.exp()"))["problem.py"])
        self.assertIn("torch.lstm(", import_code(module_of("nn.LSTM(16, 16)", "torch.randn(5, 4, 16)"))["problem.py"])

    def test_product_of_a_product_may_round_to_16_bits_in_between(self):
        given = "torch.randn(32, 32).bfloat16()"
        self.assertEqual(rms_of(import_code(function_of("x @ x", given))), 0.001)
        self.assertEqual(
            rms_of(import_code(function_of("(x.float() @ x.float() @ x.float()).bfloat16()", given))), 0.02
        )

    def test_tolerance_follows_the_precision_that_pytorch_itself_has(self):
        product = module_of("nn.Linear(64, 64), nn.GELU(), nn.Linear(64, 64)", "torch.randn(32, 64)")
        narrow = product.replace("64))\n", "64)).bfloat16()\n").replace("(32, 64)", "(32, 64).bfloat16()")
        convolution = module_of("nn.Conv1d(32, 32, 3)", "torch.randn(8, 32, 64)")
        self.assertEqual(rms_of(import_code(product)), 2e-5)
        self.assertTrue(0.005 < rms_of(import_code(narrow)) < 0.05)
        self.assertTrue(0.001 < rms_of(import_code(convolution)) < 0.01)
        self.addCleanup(setattr, torch.backends.cudnn, "allow_tf32", True)
        self.assertEqual(rms_of(import_code("torch.backends.cudnn.allow_tf32 = False\n" + convolution)), 2e-5)


class Refusals(unittest.TestCase):
    def test_each_names_the_line_and_the_cause(self):
        stateful = GATE.replace("return torch.sig", "self.last = x\n            return torch.sig")
        for code, message in [
            ("def f(x:\n", r"mine.py:3: '\(' was never closed"),
            ("import nowhere\n", "mine.py:3: ModuleNotFoundError"),
            (function_of("x @ x"), "mine.py:4: RuntimeError"),
            (function_of("x", "unknown"), "mine.py:6: NameError"),
            (function_of("x * 2 if x.sum() > 0 else x"), "mine.py:4: a size or a branch depends on a tensor's values"),
            (function_of("x[x > 0]"), "mine.py:4: a size or a branch depends"),
            (function_of("nn.functional.dropout(x)"), "mine.py:4: this draws random numbers"),
            ("W = torch.ones(64)\n" + function_of("x * W"), "mine.py:5: this uses a tensor that is neither"),
            (function_of("sum([x] * 5000)"), "mine.py:4: it runs over 1,000 of PyTorch's operators"),
            (function_of("x - x"), "mine.py:3: its result is zero for any input"),
            (function_of("x + 1e7 - 1e7"), "mine.py:3: out is largely rounding error"),
            (function_of("x.shape"), "mine.py:3: it returns a size"),
            (function_of("x + 1", "torch.randn(4), object()", "x, y"), "mine.py:3: y is a object"),
            (function_of("x * 1j"), "mine.py:4: this hands PyTorch a complex"),
            (stateful, r"mine.py:9: forward\(\) sets self.last"),
            ("def f(x): return x\n", r"mine.py: add a function get_inputs\(\)"),
            (function_of("x") + "def g(x): return x\n", "has f, g; name one, as in mine.py:f"),
        ]:
            with self.subTest(code), self.assertRaisesRegex(Refusal, message):
                import_code(code)


class Command(WithHone):
    def test_module_becomes_a_problem_that_tells_a_right_kernel_from_a_wrong_one(self):
        self.write("7_Gate_.py", b"\xef\xbb\xbf" + source_of(GATE).replace("\n", "\r\n").encode())
        self.assertIn("Weights: gain (float32 [x_1]).", self.hone("problem", "import", "7_Gate_.py"))
        self.start_from("gate", GATE_KERNEL)
        self.assertIn("slightly off", self.hone("problem", "check", "gate"))
        self.write("rough.cu", self.read("kernels/gate/simple.cu").replace("0.5f", "0.501f"))
        self.assertIn("elements are wrong", self.hone("try", "rough.cu", "--problem", "gate", status=1))

    def test_model_can_check_a_stress_case_by_its_name(self):
        self.write("gate.py", source_of(GATE))
        self.hone("problem", "import", "gate.py")
        self.start_from("gate", GATE_KERNEL.replace("-0.5f * x[start + i]", "-0.5f * fmaxf(x[start + i], -1e30f)"))
        self.write("kernels/gate/problem.yaml", self.read("kernels/gate/problem.yaml").replace("start:", "# start:"))
        self.hone("episode", "start", "--problem", "gate")
        self.hone("episode", "step", "1", "edit", "{}", "--content", "kernels/gate/simple.cu", "--problem", "gate")
        for stress, status, words in (("large", 0, "Right on 4x52 example+large"), ("nan", 1, "which must show")):
            arguments = json.dumps({"case": f"4x52 example+{stress}"})
            self.assertIn(
                words, self.hone("episode", "step", "1", "check", arguments, "--problem", "gate", status=status)
            )

    def test_function_is_named_after_a_colon_and_a_refusal_writes_nothing(self):
        self.write("helper.py", "def twice(x):\n    return x + missing\n")
        self.write("ops.py", source_of("import helper\n" + function_of("helper.twice(x)") + "def g(x): return x.exp()"))
        self.assertIn("helper.py:2: NameError", self.hone("problem", "import", "ops.py:f", status=2))
        self.assertEqual(sorted(path.name for path in self.space.path.glob("[k_]*")), [])
        self.assertIn("kernels/g:", self.hone("problem", "import", "ops.py:g"))
        self.assertIn("exists already", self.hone("problem", "import", "ops.py:g", status=2))
        self.assertIn("is nothing to import", self.hone("problem", "import", "ops", status=2))
