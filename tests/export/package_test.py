"""An installed package. Without a GPU the emulator judges it, and its references compute on the CPU."""

import importlib
import os
import subprocess
import sys
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor

import torch
from common import ROOT, Workspace
from packages import install_package
from torch._dynamo.testing import CompileCounterWithBackend
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._python_dispatch import TorchDispatchMode

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BACKEND = "inductor" if DEVICE == "cuda" else "aot_eager"
PROBLEMS = ["rms_gate", "sparse_step", "linear", "square"]
os.environ["HONE_PYTHON"] = sys.executable
SPACE = Workspace().share_cache()
SITE = install_package(SPACE, "fast", [str(ROOT / "tests/problems" / x) for x in PROBLEMS], "--sweep", "4")
sys.path.insert(0, str(SITE))
fast = importlib.import_module("fast")


def normal(*size, dtype=torch.float32, grad=False):
    return torch.randn(size, dtype=dtype, device=DEVICE, requires_grad=grad)


def gate_inputs(*size, grad=False):
    return normal(*size, dtype=torch.bfloat16, grad=grad), normal(size[-1], dtype=torch.bfloat16, grad=grad)


def gated(x, gate):
    x = x.float()
    return (x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * gate.float().sigmoid()).bfloat16()


def step_inputs(rows=9, width=6):
    count = min(rows, width)
    return normal(rows, width), torch.randperm(rows, device=DEVICE)[:count].int(), normal(count, width)


def stepped(table, index, grad, lr, step):
    return table.index_add(0, index.long(), grad, alpha=-lr / step)


def layer_inputs(*rows, grad=False):
    return normal(*rows, 5, dtype=torch.float64, grad=grad), normal(5, 4, dtype=torch.float64, grad=grad)


def in_new_process(code):
    """With no PATH, and so without hone, a compiler or a toolkit."""
    kept = {name: value for name, value in os.environ.items() if name in ("LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES")}
    environment = kept | {"PYTHONPATH": str(SITE), "XDG_CACHE_HOME": str(SPACE.path / "cache"), "PATH": ""}
    return subprocess.check_output([sys.executable, "-W", "ignore", "-c", code], env=environment, cwd="/", text=True)


class Calls(TorchDispatchMode):
    def __enter__(self):
        self.names = []
        return super().__enter__()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.names.append(str(function))
        return function(*args, **(kwargs or {}))


class Case(unittest.TestCase):
    def setUp(self):
        self.enterContext(warnings.catch_warnings())
        warnings.filterwarnings("error", ".*runs its PyTorch reference")
        torch._dynamo.reset()

    def assert_close(self, found, wanted):
        torch.testing.assert_close(found, wanted)


class Installed(Case):
    def test_import_starts_no_cuda_and_loads_only_what_pytorch_has(self):
        code = """import os, torch
def libraries(): return {os.path.basename(line.split()[-1]) for line in open("/proc/self/maps") if ".so" in line}
before = libraries()
import fast
print(torch.cuda.is_initialized(), *(name for name in libraries() - before if "cpython" not in name))"""
        self.assertEqual(in_new_process(code).split(), ["False", "libhone_torch.so"])

    def test_it_says_what_it_is_and_how_to_judge_it_again(self):
        operators = fast.about()["operators"]
        self.assertEqual(set(operators), {*PROBLEMS, "linear_backward"})
        about = operators["sparse_step"]
        self.assertEqual(about["routes"], [{"shape": None, "origin": "simple.cu", "kernel": 0}])
        self.assertEqual(about["emulated"], DEVICE == "cpu")
        self.assertEqual(list(about["us"]), ["1024x512"] if DEVICE == "cuda" else [])
        self.assertGreaterEqual(about["sweep"]["judged"], 7)
        command = about["kernels"][0]["judge_again"]
        self.assertIn(command, (SPACE.path / "fast/README.md").read_text())
        words = command.replace("--problem ", f"--problem {ROOT}/tests/problems/").replace("try ", "try site/").split()
        self.assertTrue(SPACE.hone(*words[1:])[0]["cases"])


class Tensors(Case):
    def test_any_strides_alignment_and_batch_dimensions(self):
        x, gate = gate_inputs(2, 3, 40)
        shifted = normal(241, dtype=torch.bfloat16)[1:].view(2, 3, 40)
        for each in (
            x,
            x[0],
            x[0, 0],
            x[None, :, None],
            x.transpose(0, 1),
            x[:1].expand(4, 3, 40),
            shifted,
            x._neg_view(),
        ):
            with self.subTest(size=each.shape, strides=each.stride()):
                for _ in range(2):
                    self.assert_close(fast.rms_gate(each, gate), gated(each, gate))
        self.assert_close(fast.rms_gate(gate=gate[::2], x=x[..., ::2]), gated(x[..., ::2], gate[::2]))

    def test_empty_tensors(self):
        self.assertEqual(fast.rms_gate(*gate_inputs(2, 0, 8)).shape, (2, 0, 8))
        self.assertEqual(fast.square(normal(0, 3, 3)).shape, (0, 3, 3))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            x, w = layer_inputs(0, grad=True)
            fast.linear(x, w).sum().backward()
        self.assert_close(w.grad, torch.zeros_like(w))

    def test_outside_the_range_the_reference_runs_or_an_error_names_the_cause(self):
        x, gate = gate_inputs(2, fast.about()["operators"]["rms_gate"]["range"]["width"][1] + 1)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self.assert_close(fast.rms_gate(x, gate), gated(x, gate))
        self.assertEqual(["width is" in str(each.message) for each in caught], [True] if DEVICE == "cuda" else [])
        n = fast.about()["operators"]["square"]["range"]["n"][1] + 1
        with self.assertRaisesRegex(ValueError, f"n is {n}" if DEVICE == "cuda" else "not on a CUDA device"):
            fast.square(normal(1, n, n))

    def test_mistakes_are_named(self):
        x, gate = gate_inputs(3, 8)
        table, index, grad = step_inputs()
        for message, call in {
            "x must hold torch.bfloat16": lambda: fast.rms_gate(x.float(), gate),
            "gate must .* shape width": lambda: fast.rms_gate(x, gate[1:]),
            "'gate'": lambda: fast.rms_gate(x, [1.0]),
            r"grad_y has a batch of \[6\]": lambda: fast.linear_backward(*layer_inputs(2, 3), normal(6, 4).double()),
            "index must .* min": lambda: fast.sparse_step(table, index[1:], grad, 0.1, 1),
            "step is 4294967297": lambda: fast.sparse_step(table, index, grad, 0.1, 2**32 + 1),
            "no_grad": lambda: fast.sparse_step(table.clone().requires_grad_(), index, grad, 0.1, 1),
        }.items():
            with self.subTest(message), self.assertRaisesRegex((ValueError, RuntimeError), message):
                call()

    def test_scalars_change_from_call_to_call_and_the_table_in_place(self):
        table, index, grad = step_inputs()
        for target in table, normal(6, 9).T, normal(55)[1:].view(9, 6), torch.nn.Parameter(normal(9, 6)):
            for lr, step in (0.5, 1), (3, 7), (torch.tensor(0.25), 2):
                with torch.no_grad():
                    wanted, version = stepped(target, index, grad, float(lr), step), target._version
                    self.assertIsNone(fast.sparse_step(target, index, grad, lr, step))
                self.assert_close(target.detach(), wanted)
                self.assertGreater(target._version, version)

    def test_input_that_shares_memory_with_a_written_one_is_read_as_it_was(self):
        table, index, _ = step_inputs(6, 6)
        for _ in range(2):
            wanted = stepped(table, index, table.clone(), 0.5, 1)
            fast.sparse_step(table, index, table, 0.5, 1)
            self.assert_close(table, wanted)


class Gradients(Case):
    def test_through_the_reference(self):
        inputs = gate_inputs(2, 3, 16, grad=True)
        seed = normal(2, 3, 16, dtype=torch.bfloat16)
        self.assert_close(*(torch.autograd.grad(f(*inputs), inputs, seed) for f in (fast.rms_gate, gated)))

    def test_through_a_named_backward_pass_and_that_ones_reference(self):
        inputs = layer_inputs(2, 3, grad=True)
        with Calls() as calls:
            fast.linear(*inputs).sum().backward()
        self.assertEqual(
            [x for x in calls.names if "fast" in x], ["fast.linear.default", "fast.linear_backward.default"]
        )
        self.assertTrue(torch.autograd.gradcheck(fast.linear, inputs, check_forward_ad=True, fast_mode=True))
        self.assertTrue(torch.autograd.gradgradcheck(fast.linear, inputs, fast_mode=True))

    def test_without_either_it_is_an_error(self):
        with self.assertRaisesRegex(RuntimeError, "no gradient for a"):
            fast.square(normal(0, 3, 3, grad=True)).sum().backward()
        with self.assertRaisesRegex(RuntimeError, "no forward-mode"):
            torch.func.jvp(fast.square, (normal(1, 3, 3),), (normal(1, 3, 3),))


class Tracing(Case):
    def test_opcheck(self):
        ops = torch.ops.fast
        for op, arguments in (
            (ops.rms_gate, gate_inputs(2, 3, 8, grad=True)),
            (ops.linear, layer_inputs(3, grad=True)),
            (ops.sparse_step, (*step_inputs(), torch.tensor(0.5), 2)),
        ):
            with self.subTest(str(op)):
                self.assertEqual(set(torch.library.opcheck(op.default, arguments).values()), {"SUCCESS"})

    def test_fake_tensors_and_traces_meet_the_operator_itself(self):
        with FakeTensorMode():
            out = fast.square(torch.empty(7, 2, 300, 300, device="cuda"))
        self.assertEqual((out.shape, out.device.type), ((7, 2, 300, 300), "cuda"))
        inputs = gate_inputs(3, 8)
        fast.rms_gate(*inputs)
        nodes = make_fx(fast.rms_gate)(*inputs).graph.find_nodes(
            op="call_function", target=torch.ops.fast.rms_gate.default
        )
        self.assertEqual(len(nodes), 1)

    def test_compiled_graph_serves_other_sizes_and_scalars_without_compiling_again(self):
        counter = CompileCounterWithBackend(BACKEND)

        @torch.compile(fullgraph=True, backend=counter)
        def work(x, gate, table, index, grad, lr, step):
            fast.sparse_step(table, index, grad, lr, step)
            return fast.rms_gate(x, gate) * 2

        for turn in range(5):
            x, gate = gate_inputs(2 + turn, 3, 8, grad=True)
            update = (*step_inputs(), 0.3 + turn, 2 + turn)
            wanted = stepped(*update)
            out = work(x, gate, *update)
            self.assert_close((out, update[0]), (gated(x, gate) * 2, wanted))
        self.assert_close(*(torch.autograd.grad(y.sum(), gate) for y in (out, gated(x, gate) * 2)))
        self.assertEqual(counter.frame_count, 2)


@unittest.skipUnless(DEVICE == "cuda", "needs a GPU")
class Gpu(Case):
    def test_first_call_compiles_nothing(self):
        code = "import fast, torch; print(fast.square(torch.ones(2, 3, 3, device='cuda')).sum().item())"
        self.assertEqual(float(in_new_process(code)), fast.square(torch.ones(2, 3, 3, device="cuda")).sum().item())
        self.assertFalse((SPACE.path / "cache/hone").exists())

    def test_other_card_compiles_with_the_nvrtc_of_pytorch(self):
        code = """import fast, torch
fast._operator_rms_gate.kernels.about["architecture"] = "another"
x = torch.ones(2, 8, device="cuda", dtype=torch.bfloat16)
print(fast.rms_gate(x, x[0] * 0).sum().item())"""
        self.assertEqual(float(in_new_process(code)), 8)
        self.assertTrue((SPACE.path / "cache/hone").exists())
        subprocess.run(["rm", "-r", SPACE.path / "cache"], check=True)

    def test_side_stream_is_obeyed_and_never_waited_for(self):
        (x, w), stream = layer_inputs(7), torch.cuda.Stream()
        late = torch.zeros_like(x)
        fast.square(fast.linear(late, w)[:4].float())
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            torch.cuda._sleep(400_000_000)
            late.copy_(x)
            y = fast.linear(late, w)
            squared = fast.square(y[:4].float())
            self.assertFalse(stream.query())
        stream.synchronize()
        self.assert_close((y, squared), (x @ w, fast.square((x @ w)[:4].float())))

    def test_graph_replays_also_when_its_capture_brought_a_new_shape(self):
        (x, w), (z, gate) = layer_inputs(11), gate_inputs(5, 123)
        fast.linear(x, w)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y, out = fast.linear(x, w), fast.rms_gate(z, gate)
        x.normal_(), z.normal_()
        graph.replay()
        self.assert_close((y, out), (x @ w, gated(z, gate)))

    def test_threads_on_their_own_streams_and_every_device(self):
        def work(turn):
            device = turn % torch.cuda.device_count()
            with torch.cuda.stream(torch.cuda.Stream(device)):
                x, w = (each.to(device) for each in layer_inputs(20 + turn % 5))
                return all(torch.allclose(fast.linear(x, w), x @ w) for _ in range(20))

        with ThreadPoolExecutor(8) as pool:
            self.assertTrue(all(pool.map(work, range(32))))

    def test_lack_of_memory_is_pytorchs_own_error(self):
        x, w = layer_inputs(13)
        fast.linear(x, w)
        torch.cuda.empty_cache()
        self.addCleanup(torch.cuda.set_per_process_memory_fraction, 1.0)
        torch.cuda.set_per_process_memory_fraction(1e-6)
        with self.assertRaises(torch.OutOfMemoryError), torch.cuda.stream(torch.cuda.Stream()):
            fast.linear(x, w)

    def test_single_file_gives_the_same_bits(self):
        sys.path.insert(0, str(SPACE.path))
        SPACE.hone("export", "--problem", str(ROOT / "tests/problems/sparse_step"), "-o", "one_step.py")
        table, index, grad = step_inputs(300, 200)
        other = table.clone()
        fast.sparse_step(table, index, grad, 0.37, 3)
        importlib.import_module("one_step").sparse_step(other, index, grad, 0.37, 3)
        self.assertTrue(torch.equal(table, other))
