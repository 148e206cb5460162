"""A module with kernels in it. Without a GPU the problem's reference stands in for them."""

import copy
import importlib
import inspect
import io
import json
import re
import sys
import unittest
from unittest import mock

import torch
from importing import GATE, GATE_KERNEL, WithHone, import_code, names_in, source_of
from packages import install_package
from torch import nn

drop_in = importlib.import_module("hone_import.drop_in")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Block(nn.Module):
    def __init__(self, slope=0.5):
        super().__init__()
        self.layer, self.drop, self.slope = nn.Linear(16, 16), nn.Dropout(0.5), slope

    def forward(self, x, other, rate=1.0):
        return self.drop(self.layer(x).tanh() * self.slope + other * rate), None


def kernels_for(code):
    files = import_code(code)
    yaml, reference = files["problem.yaml"], names_in(files["problem.py"])["reference"]
    roles = re.findall(r"(?m)^  \w+: {type.*", yaml.partition("outputs:")[0])
    written, scalars = ([i for i, line in enumerate(roles) if role in line] for role in ("inout", "scalar"))
    name, paths = (json.loads(re.search(rf"  {key}: (.*)", yaml)[1]) for key in ("class", "inputs"))
    run = torch.no_grad(reference)
    return drop_in.ModuleKernels(name, paths, written, scalars, False, lambda _: {}, lambda: reference, run)


BLOCK = kernels_for(
    inspect.getsource(Block)
    + "net = Block().eval()\ndef get_inputs(): return torch.randn(20, 16), torch.randn(20, 16), 2.0"
)
NORM = kernels_for("net = nn.BatchNorm1d(16)\ndef get_inputs(): return torch.randn(20, 16)")
IMAGE_NORM = kernels_for("net = nn.BatchNorm2d(16)\ndef get_inputs(): return torch.randn(20, 16, 3, 3)")


def patched(module, kernels=BLOCK):
    """With a twin that has no kernels."""
    twin = copy.deepcopy(module)
    return module, twin, drop_in.patch_modules(module, [kernels])[""]


class DropIn(unittest.TestCase):
    def setUp(self):
        self.block, self.twin, self.kernels = patched(Block().eval())
        self.x, self.y = torch.randn(5, 16), torch.randn(5, 16)

    def kernel_calls(self, *args, **kwargs):
        """Of three, each of which gives what the twin does."""
        before = self.kernels.kernel_calls
        for _ in range(3):
            results = []
            for module in (self.block, self.twin):
                torch.manual_seed(0)
                with torch.no_grad():
                    results.append(module(*(args or (self.x, self.y, 3.0)), **kwargs))
            torch.testing.assert_close(*results)
        return self.kernels.kernel_calls - before

    def test_kernels_serve_from_the_second_call_however_the_arguments_are_given(self):
        self.assertEqual(self.kernel_calls(), 2)
        self.assertEqual(self.kernel_calls(self.x, self.y, 0.25), 3)
        self.assertEqual(self.kernel_calls(self.x, rate=2.0, other=self.y), 2)
        self.assertEqual(self.kernel_calls(self.x[:3], self.y[:3], 1.0), 2)

    def test_tensor_that_was_given_twice_may_later_be_two(self):
        self.assertEqual(self.kernel_calls(self.x, self.x, 3.0), 2)
        self.assertEqual(self.kernel_calls(), 3)

    def test_new_weights_are_used(self):
        self.kernel_calls()
        self.twin.layer.bias = nn.Parameter(torch.ones(16))
        self.block.load_state_dict(self.twin.state_dict(), assign=True)
        self.assertEqual(self.kernel_calls(), 2)

    def test_module_that_no_longer_does_what_the_problem_does_runs_its_own_code(self):
        for change in (
            lambda module: setattr(module, "slope", 0.25),
            lambda module: module.train(),
            lambda module: setattr(module, "drop", nn.ReLU()),
            lambda module: module.layer.register_forward_hook(lambda *_: None),
        ):
            self.setUp()
            self.assertEqual(self.kernel_calls(), 2)
            change(self.block), change(self.twin)
            self.assertEqual(self.kernel_calls(), 0)

    def test_call_that_lacks_an_input_or_a_kernel_runs_the_own_code(self):
        self.assertEqual(self.kernel_calls(self.x, self.y), 0)
        self.assertEqual(self.kernel_calls(self.x, self.y, torch.tensor(3.0)), 0)
        self.block, self.twin, self.kernels = patched(Block().eval(), BLOCK._replace(shape_of=lambda _: None))
        self.assertEqual(self.kernel_calls(), 0)

    def test_gradients_are_right_and_the_first_backward_pass_ends_the_use_of_kernels_for_them(self):
        for served in (0, 1, 1):
            grads = []
            for module in (self.block, self.twin):
                x = self.x.clone().requires_grad_()
                result = module(x, self.y, 3.0)[0]
                grads.append(torch.autograd.grad(result.square().sum(), [x, *module.parameters()]))
            torch.testing.assert_close(*grads)
            self.assertEqual(self.kernels.kernel_calls, served)
        self.assertEqual(self.kernel_calls(), 2)

    def test_gradient_of_its_own_is_never_replaced(self):
        class Through(torch.autograd.Function):
            forward, backward = staticmethod(lambda _, x: x.tanh()), staticmethod(lambda _, grad: grad)

        class Block(nn.Module):
            def __init__(self):
                super().__init__()
                self.layer = nn.Linear(16, 16)

            def forward(self, x, other, rate):
                return Through.apply(self.layer(x)) * 0.5 + other * rate, None

        self.block, self.twin, self.kernels = patched(Block())
        for _ in range(2):
            self.block(self.x, self.y, 3.0)
        self.assertEqual((self.kernels.kernel_calls, self.kernel_calls()), (0, 2))

    def test_statistics_are_updated_once_for_each_call(self):
        norm, twin, kernels = patched(nn.BatchNorm1d(16), NORM)
        for module in (norm, twin):
            module(self.x)
            module(self.y).square().mul(self.x).sum().backward()
        self.assertEqual(kernels.kernel_calls, 1)
        torch.testing.assert_close(norm.state_dict(), twin.state_dict())
        torch.testing.assert_close(norm.weight.grad, twin.weight.grad)

    def test_result_has_the_strides_of_the_modules_own(self):
        norm, twin, kernels = patched(nn.BatchNorm2d(16), IMAGE_NORM)
        x = torch.randn(2, 16, 3, 3).to(memory_format=torch.channels_last)
        for _ in range(2):
            torch.testing.assert_close(norm(x), twin(x), check_stride=True)
        self.assertEqual(kernels.kernel_calls, 1)

    def test_model_can_still_be_copied_saved_compiled_and_mapped(self):
        self.kernel_calls()
        torch.save(self.block, file := io.BytesIO())
        file.seek(0)
        other = copy.deepcopy(self.block)
        nn.init.zeros_(self.block.layer.weight)
        for module in (other, torch.load(file, weights_only=False)):
            torch.testing.assert_close(module(self.x, self.y, 3.0), self.twin(self.x, self.y, 3.0))
        wanted = self.block(self.x, self.y, 3.0)[0]
        compiled = torch.compile(self.block, backend="eager", fullgraph=True)
        torch.testing.assert_close(compiled(self.x, self.y, 3.0)[0], wanted)
        mapped = torch.vmap(lambda x: self.block(x, self.y, 3.0)[0])
        torch.testing.assert_close([mapped(self.x[None])[0] for _ in range(2)], [wanted] * 2)
        self.assertEqual(list(inspect.signature(self.block.forward).parameters), ["x", "other", "rate"])

    def test_model_without_such_a_module_gets_a_warning(self):
        with self.assertWarnsRegex(UserWarning, "has no Block"):
            self.assertEqual(drop_in.patch_modules(nn.ReLU(), [BLOCK]), {})


class Exports(WithHone):
    """Their kernels run only on a GPU. Elsewhere the modules must be as they were."""

    def setUp(self):
        super().setUp()
        self.space.configure(problem="gate")
        self.write("gate.py", source_of(GATE))
        self.hone("problem", "import", "gate.py")
        self.start_from("gate", GATE_KERNEL)

    def compare(self, model, original, kernels):
        model, original = model.to(DEVICE), original.to(DEVICE)
        for _ in range(3):
            x = torch.randn(64, 256, device=DEVICE)
            torch.testing.assert_close(model(x), original(x))
        self.assertEqual(kernels.kernel_calls, 2 if DEVICE == "cuda" else 0)

    def test_file_has_a_class_with_the_same_weights_and_can_share_its_names_with_the_original(self):
        self.assertIn("ModelNew, patch, gate and", self.hone("export"))
        exec(source_of(GATE), names := {})
        exec(self.read("submission.py"), names)
        models = [(torch.manual_seed(42), names[name](256))[1] for name in ("ModelNew", "Model")]
        torch.testing.assert_close(*(model.state_dict() for model in models))
        self.compare(*models, models[0].forward)
        (kernels,) = names["MODULES"]
        x, gain = names["get_inputs"]()[0], models[1].gain.cpu()
        torch.testing.assert_close(kernels.solve_in_pytorch({}, [x, gain]), models[1].cpu()(x))

    def test_file_launches_its_kernel_for_a_module_on_a_card(self):
        self.hone("export")
        exec(self.read("submission.py"), names := {})
        launches = []
        solve = mock.Mock(side_effect=lambda x, gain: [launches.append(x.shape) or torch.zeros_like(x)])
        with (
            mock.patch.object(torch.Tensor, "is_cuda", True),
            mock.patch.multiple(torch.cuda, device=mock.MagicMock(), is_current_stream_capturing=bool),
            mock.patch.object(names["SOLVER"], "solve", solve),
            mock.patch.object(names["ROUTER"], "plan_for", side_effect=[None, ValueError("no kernel runs it")]),
        ):
            names["enter_context"], model = id, names["ModelNew"](256)
            results = [model(torch.ones(rows, 256)).any().item() for rows in (3, 3, 5, 5)]
        self.assertEqual((results, launches), ([True, False, True, True], [(3, 256)]))

    def test_package_patches_each_such_module_of_a_model(self):
        sys.path.insert(0, str(install_package(self.space, "gates", ["gate"], "--sweep", "2")))
        gate = names_in(source_of(GATE))["Model"]
        model = nn.Sequential(gate(256), nn.ReLU(), gate(256, slope=3))
        original, patches = copy.deepcopy(model), importlib.import_module("gates").patch(model)
        self.assertEqual(list(patches), ["0", "2"])
        self.compare(model, original, patches["0"])
        self.assertEqual(patches["2"].kernel_calls, 0)
        self.assertIsNone(patches["0"].candidates[0].shape_of([torch.ones(2, 2, 256, device=DEVICE), model[0].gain]))
