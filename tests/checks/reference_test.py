"""How a problem.py's results are graded, and its stress cases. Functions of tensors stand in for kernels."""

import importlib
import json
import math
import struct
import sys
import types
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

try:
    import torch
except ImportError:
    raise unittest.SkipTest("needs PyTorch") from None

ALTERED = ["large", "small", "shifted", "negative", "ties", "zeros"]
PLANTED = ["nan", "infinity"]
ROWS = ["rows", "width"]

Kernel = Callable[..., Any]


def load(name: str, file: str) -> Any:
    source = (Path(__file__).parents[2] / "src/measure" / file).read_text().replace('"cuda"', '"cpu"')
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, file, "exec"), vars(module))
    return module


sys.modules["problem"] = types.ModuleType("problem")
problem = importlib.import_module("problem")
hone, stress = load("hone_reference", "torch_reference.py"), load("hone_stress", "torch_stress.py")
torch.set_num_threads(1)


class Problem:
    """Tensors are NAME=(dtype, dims), and those with a tolerance after that are outputs."""

    def __init__(self, functions: dict[str, Kernel], width: int = 256, **tensors: tuple[Any, ...]) -> None:
        for name in ("generate", "check"):
            vars(problem).pop(name, None)
        vars(problem).update(functions)
        values: dict[str, Any] = {"rows": 6, "width": width, "family": "normal"}
        self.request: dict[str, Any] = {"values": values, "inputs": [], "outputs": []}
        for name, (dtype, dims, *tolerance) in tensors.items():
            spec = {"name": name, "dtype": dtype, "dims": dims, "size": [values[dim] for dim in dims]}
            spec |= {"scalar": False, "inout": False, "rms": 0}
            self.request["outputs" if tolerance else "inputs"].append(
                spec | dict(zip(("rtol", "atol", "rms"), tolerance, strict=False))
            )

    def run(self, kernel: Kernel, inputs: list[torch.Tensor]) -> Any:
        results = kernel(*hone.widened(inputs))
        return hone.typed(results if isinstance(results, tuple) else [results], self.request["outputs"])

    def grade(self, kernel: Kernel) -> Any:
        inputs = hone.generate(self.request, 1)
        return hone.grade(self.request, inputs, self.run(kernel, inputs))

    def inputs(self, name: str, seed: int = 1) -> Any:
        parts = stress.serve_inputs(json.dumps(self.request).encode(), b"%d" % seed, name.encode(), b"rows")
        return parts and hone.from_bytes(parts, self.request["inputs"])

    def failures(self, kernel: Kernel, names: list[str]) -> dict[str, str]:
        found = {}
        for name in names:
            for seed in range(3):
                if inputs := self.inputs(name, seed):
                    share, detail = stress.serve_grade(*hone.to_bytes(self.run(kernel, inputs)))
                    if struct.unpack("d", share)[0] > 1:
                        found[name] = detail.decode()
        return found


def on_rows(reference: Kernel, rtol: float, atol: float, dtype: str = "float32", **functions: Kernel) -> Problem:
    return Problem({"reference": reference, **functions}, x=(dtype, ROWS), out=(dtype, ROWS, rtol, atol))


def serial_sum(x: torch.Tensor) -> torch.Tensor:
    """As one thread adds, in FP32."""
    return sum(x.unbind(-1), torch.zeros(x.shape[:-1]))[..., None]


def softmax(x: torch.Tensor) -> torch.Tensor:
    powers = torch.exp2(x * math.log2(math.e) - x.amax(-1, True) * math.log2(math.e))
    return powers / serial_sum(powers)


def layer_norm(x: torch.Tensor) -> torch.Tensor:
    centred = x - serial_sum(x) / x.shape[-1]
    return centred * (serial_sum(centred * centred) / x.shape[-1] + 1e-5).rsqrt()


def torch_layer_norm(x: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.layer_norm(x, x.shape[-1:])


def cross_entropy() -> Problem:
    def generate(rows: int, width: int) -> Any:
        return torch.randn(rows, width), torch.randint(width, [rows])

    def reference(logits: torch.Tensor, labels: torch.Tensor) -> Any:
        loss = torch.nn.functional.cross_entropy(logits.requires_grad_(), labels, reduction="none")
        return loss, torch.autograd.grad(loss.sum(), logits)[0]

    return Problem(
        {"generate": generate, "reference": reference},
        logits=("bfloat16", ROWS),
        labels=("int64", ["rows"]),
        loss=("float32", ["rows"], 1e-5, 1e-5),
        grad=("bfloat16", ROWS, 1e-2, 1e-6),
    )


def fused_loss(logits: torch.Tensor, labels: torch.Tensor, shift: bool = True) -> Any:
    x = logits - shift * logits.amax(-1, True)
    total, hot = serial_sum(x.exp()), torch.nn.functional.one_hot(labels, x.shape[-1])
    return (total.log() - x.gather(1, labels[:, None]))[:, 0], x.exp() / total - hot


class RightKernelsPass(unittest.TestCase):
    def expect_pass(self, case: Problem, kernel: Kernel) -> None:
        self.assertLessEqual(case.grade(kernel).share, 1)
        self.assertEqual([name for name in ALTERED + PLANTED if not case.inputs(name)], [])
        self.assertEqual(case.failures(kernel, ALTERED + PLANTED), {})

    def test_softmax(self) -> None:
        self.expect_pass(on_rows(lambda x: x.softmax(-1), 1e-5, 1e-8), softmax)
        self.expect_pass(on_rows(lambda x: x.softmax(-1), 5e-3, 0, "bfloat16"), softmax)

    def test_layer_norm(self) -> None:
        self.expect_pass(on_rows(torch_layer_norm, 1e-5, 1e-5), layer_norm)
        self.expect_pass(on_rows(torch_layer_norm, 1e-3, 1e-5, "float16"), layer_norm)

    def test_sum_that_is_rounded_to_bf16_on_the_way(self) -> None:
        self.expect_pass(
            on_rows(lambda x: torch_layer_norm(x + x.flip(-1)), 2e-2, 2e-2, "bfloat16"),
            lambda x: layer_norm((x + x.flip(-1)).bfloat16().float()),
        )

    def test_matrix_product(self) -> None:
        tensors = {"x": ("float32", ROWS), "w": ("float32", ["width", "width"]), "out": ("float32", ROWS, 1e-5, 1e-4)}
        case = Problem({"reference": lambda x, w: x @ w}, 128, **tensors)
        self.expect_pass(case, lambda x, w: serial_sum(x[:, None] * w.T)[..., 0])

    def test_long_sum_of_everything(self) -> None:
        case = Problem({"reference": lambda x: x.sum()}, 1024, x=("float32", ROWS), out=("float32", [], 1e-5, 1e-3))
        self.expect_pass(case, lambda x: serial_sum(x).sum())

    def test_cross_entropy_whose_reference_uses_autograd(self) -> None:
        self.expect_pass(cross_entropy(), fused_loss)

    def test_other_order_of_ties_where_pytorch_promises_none(self) -> None:
        case = Problem({"reference": lambda x: x.argsort()}, 16, x=("float32", ROWS), out=("int64", ROWS, 0, 0))
        self.assertEqual(case.failures(lambda x: 15 - x.flip(-1).sort(stable=True)[1], ALTERED + PLANTED), {})

    def test_kernel_that_skips_what_the_reference_multiplies_by_zero(self) -> None:
        kept = torch.arange(256) < 2
        case = on_rows(lambda x: x * kept, 0, 0)
        self.assertEqual(case.failures(lambda x: x.masked_fill(~kept, 0), PLANTED), {})

    def test_reference_that_sets_weights_in_place(self) -> None:
        def reference(x: torch.Tensor) -> Any:
            layer = torch.nn.PReLU()
            layer.weight.fill_(1)
            return layer(x)

        self.assertEqual(on_rows(reference, 0, 0).grade(lambda x: x).share, 0)


class ShortcutsFail(unittest.TestCase):
    def test_softmax_without_its_maximum(self) -> None:
        case = on_rows(lambda x: x.softmax(-1), 1e-3, 1e-7)
        self.assertEqual(
            list(case.failures(lambda x: x.exp() / x.exp().sum(-1, True), ALTERED)), ALTERED[:1] + ALTERED[2:4]
        )
        from_zero = case.failures(lambda x: (e := (x - x.amax(-1, True).relu()).exp()) / e.sum(-1, True), ALTERED)
        self.assertEqual(list(from_zero), ["negative"])

    def test_shortcut_is_found_through_a_generator_and_through_a_check(self) -> None:
        self.assertIn("large", cross_entropy().failures(lambda x, y: fused_loss(x, y, shift=False), ["large"]))
        case = on_rows(lambda x: x.softmax(-1), 0, 0, check=lambda x, y: torch.allclose(y[0], x[0].softmax(-1), 1e-2))
        self.assertEqual(case.failures(softmax, ALTERED + PLANTED), {})
        self.assertIn("shifted", case.failures(lambda x: x.exp() / x.exp().sum(-1, True), ALTERED))

    def test_variance_from_the_mean_square_and_a_missing_epsilon(self) -> None:
        def one_pass(x: torch.Tensor) -> torch.Tensor:
            mean = x.mean(-1, True)
            return (x - mean) * ((x * x).mean(-1, True) - mean * mean + 1e-5).rsqrt()

        case = on_rows(torch_layer_norm, 1e-3, 1e-3)
        self.assertEqual(list(case.failures(one_pass, ALTERED)), ["shifted", "negative"])
        self.assertIn("small", case.failures(lambda x: (x - x.mean(-1, True)) / x.std(-1, False, True), ALTERED))

    def test_wrong_side_of_a_tie_or_of_zero(self) -> None:
        case = Problem({"reference": lambda x: x.argmax(-1)}, x=("float32", ROWS), out=("int64", ["rows"], 0, 0))
        self.assertIn("ties", case.failures(lambda x: 255 - x.flip(-1).argmax(-1), ["ties"]))
        self.assertIn("zeros", on_rows(lambda x: x.sign(), 0, 0).failures(lambda x: 2.0 * (x >= 0) - 1, ["zeros"]))

    def test_nan_that_is_dropped_or_that_spreads(self) -> None:
        case = on_rows(lambda x: x.relu(), 0, 0)
        dropped = case.failures(lambda x: x.fmax(torch.zeros(1)), PLANTED)
        self.assertEqual(list(dropped), ["nan"])
        self.assertRegex(dropped["nan"], r"x(\[\d, \d+\]) is nan, which must show, but out\1 is 0 where nan is wanted")
        spread = case.failures(lambda x: x.relu() + 0 * x.sum(0), PLANTED)
        self.assertEqual(list(spread), PLANTED)
        self.assertIn("must leave the other members of the batch right", spread["infinity"])

    def test_nan_may_spread_or_vanish_where_the_reference_lets_it(self) -> None:
        for reference in (lambda x: x - x.mean(0), lambda x: x.nan_to_num(0, 0, 0)):
            self.assertEqual(on_rows(reference, 1e-5, 1e-6).failures(reference, PLANTED), {})


class Inputs(unittest.TestCase):
    def test_what_a_generator_builds_keeps_its_form(self) -> None:
        def generate(rows: int, width: int) -> Any:
            return torch.randn(rows, width).abs().sort()[0], torch.empty(rows, width).uniform_(2, 3)

        tensors = {"x": ("float32", ROWS), "y": ("float32", ROWS), "out": ("float32", ROWS, 1e-5, 0)}
        case = Problem({"generate": generate, "reference": lambda x, y: x * y}, 256, **tensors)
        for name in ALTERED:
            x, y = case.inputs(name)
            self.assertTrue(x.min() >= 0 and x.diff().min() >= 0 and y.min() >= 2 and y.max() <= 3, name)
        self.assertGreater(case.inputs("large")[0].max(), 100)

    def test_case_does_not_count_where_the_reference_overflows_or_refuses(self) -> None:
        def picky(x: torch.Tensor) -> torch.Tensor:
            assert x.abs().max() < 10
            return x

        for reference in (lambda x: x.exp(), picky):
            case = on_rows(reference, 1e-5, 0)
            self.assertEqual([bool(case.inputs(name)) for name in ("large", "small", "shifted")], [False, True, False])


class Grading(unittest.TestCase):
    def test_rms_follows_the_size_of_the_result(self) -> None:
        for scale in (1e-20, 1, 1e20):
            case = Problem(
                {"reference": lambda x, s=scale: s * x}, x=("float32", ROWS), out=("float32", ROWS, 0, 0, 1e-3)
            )
            self.assertAlmostEqual(case.grade(lambda x, s=scale: s * (x + 5e-4)).share, 0.5, delta=0.05)
            self.assertGreater(case.grade(lambda x, s=scale: s * (x + 2e-3)).share, 1)

    def test_rms_that_is_meant_for_tf32_allows_it_under_a_stress(self) -> None:
        def tf32(x: torch.Tensor) -> torch.Tensor:
            return (x.view(torch.int32) + 0x1000 & -0x2000).view(torch.float32)

        def centred(x: torch.Tensor) -> torch.Tensor:
            return x - x.mean(-1, True)

        for rms, failing in ((5e-3, []), (2e-5, ["shifted"])):
            case = Problem({"reference": centred}, x=("float32", ROWS), out=("float32", ROWS, 2e-5, 0, rms))
            self.assertEqual(list(case.failures(lambda x: centred(tf32(x)), ["shifted"])), failing)

    def test_rms_leaves_room_where_a_case_magnifies_rounding(self) -> None:
        def generate(rows: int, width: int) -> torch.Tensor:
            return (x := torch.randn(rows, width)) - x.mean(-1, True)

        functions = {"generate": generate, "reference": lambda x: x.sum(-1)}
        for rms, is_right in ((2e-5, True), (0, False)):
            case = Problem(functions, x=("float32", ROWS), out=("float32", ["rows"], 2e-5, 0, rms))
            self.assertEqual(case.grade(lambda x: serial_sum(x)[:, 0]).share <= 1, is_right)
            self.assertGreater(case.grade(lambda x: x.bfloat16().float().sum(-1)).share, 1)

    def test_infinity_and_nan_pass_only_where_the_reference_has_them(self) -> None:
        for functions in ({}, {"check": lambda x, y: True}):
            case = on_rows(lambda x: x.round().log(), 1e-5, 0, "float32", **functions)
            self.assertEqual(case.grade(lambda x: x.round().log()).share, 0)
            for wrong in (lambda x: x * math.nan, lambda x: x.round().log().nan_to_num(math.nan, None, math.inf)):
                self.assertEqual(case.grade(wrong).share, math.inf)
        finite = on_rows(lambda x: x.round().log(), 1e-5, 0).grade(lambda x: x.round().log().nan_to_num())
        self.assertEqual(finite.share, math.inf)

    def test_wrong_answer_names_the_output_the_place_the_values_and_the_count(self) -> None:
        def kernel(logits: torch.Tensor, labels: torch.Tensor) -> Any:
            loss, grad = fused_loss(logits, labels)
            return loss * torch.tensor([1, 1.002, 1, 1, 1.004, 1]), grad

        self.assertRegex(
            cross_entropy().grade(kernel).detail,
            r"^loss\[4\] is [\d.]+ where [\d.]+ is wanted; 2 of 6 elements are wrong",
        )
