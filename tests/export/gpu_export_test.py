"""Exports on a real GPU: streams, CUDA graphs, cooperative launches and the board's launcher."""

import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor

from stand_in import export, torch

# Reverses x through scratch, which is right only if the whole grid meets in between.
COOPERATIVE = """#include <cooperative_groups.h>
#include <hone/plan.cuh>

__global__ void reverse(const float* x, float* copy, float* out, int size) {
  const int first = blockIdx.x * blockDim.x + threadIdx.x, step = gridDim.x * blockDim.x;
  for (int i = first; i < size; i += step) copy[i] = x[i];
  cooperative_groups::this_grid().sync();
  for (int i = first; i < size; i += step) out[i] = copy[size - 1 - i];
}

HONE_KNOB(kEach, 1, {1, 33});

HONE_PLAN(Plan& plan, const Scan& io) {
  plan.launch(kernel("reverse"), {.grid = kEach * plan.device.multiprocessors, .block = 64, .cooperative = true}, io.x,
              plan.scratch<float>(io.size), io.out, io.size);
}
"""


def small_integers(*size, dtype=None):
    """Sums of them are exact, in any order."""
    return torch.randint(-2, 3, size, device="cuda").to(dtype or torch.float32)


def capture(function, *arguments):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = function(*arguments)
    return graph, result


@unittest.skipUnless(torch and torch.cuda.is_available(), "needs a GPU")
class NeedsGpu(unittest.TestCase):
    def setUp(self):
        self.enterContext(warnings.catch_warnings())
        warnings.filterwarnings("error", "passing over|calls go through Python")

    def assert_same(self, found, wanted):
        torch.testing.assert_close(found, wanted, rtol=0, atol=0)


class GpuFunction(NeedsGpu):
    def compress_by_gemms(self):
        module = export("ikbo_compress")
        del module.ROUTER.routes[:-1]
        return module.ikbo_compress

    def compress_inputs(self):
        sizes = (9, 7), (9, 5), (4, 7, 8), (2, 5, 8)
        user = torch.tensor([0, 0, 1, 1], dtype=torch.int32, device="cuda")
        return *(small_integers(*size, dtype=torch.float16) for size in sizes), user

    def compressed(self, w_c, w_u, e_c, e_u, user):
        return (w_c.float() @ e_c.float() + (w_u.float() @ e_u.float())[user.long()]).half()

    def test_launches_and_gemms_wait_for_the_work_on_their_stream(self):
        compress, (w_c, w_u, e_c, e_u, user) = self.compress_by_gemms(), self.compress_inputs()
        late_c, late_u = torch.zeros_like(e_c), torch.zeros_like(e_u)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            compress(w_c, w_u, late_c, late_u, user)  # compiles
            torch.cuda._sleep(1 << 28)
            found = compress(w_c, w_u, late_c.copy_(e_c), late_u.copy_(e_u), user)
        torch.cuda.synchronize()
        self.assert_same(found, self.compressed(w_c, w_u, e_c, e_u, user))

    def test_graph_holds_gemms(self):
        compress, inputs = self.compress_by_gemms(), self.compress_inputs()
        compress(*inputs)
        graph, found = capture(compress, *inputs)
        for x, fresh in zip(inputs, self.compress_inputs(), strict=True):
            x.copy_(fresh)
        graph.replay()
        self.assert_same(found, self.compressed(*inputs))

    def test_graph_holds_tensor_maps_and_clusters(self):
        """A replay on new inputs gives what a plain call gives."""
        qr = export("qr", "--no-board").qr
        attention = export("attention_fp8").custom_kernel
        for function, size, count, dtype in [
            (qr, (2, 2048, 2048), 1, torch.float32),
            (lambda *qkv: attention((*qkv, 0)), (1, 2, 512, 128), 3, torch.bfloat16),
        ]:
            with self.subTest(size):
                inputs = [torch.randn(size, device="cuda").to(dtype) for _ in range(count)]
                function(*inputs)
                graph, found = capture(function, *inputs)
                for x in inputs:
                    x.normal_()
                graph.replay()
                torch.testing.assert_close(found, function(*inputs), rtol=1e-2, atol=1e-2)

    def test_graph_outlives_other_shapes_and_writes_to_no_memory_of_theirs(self):
        scan, x = export("prefixsum", "--no-board").prefixsum, small_integers(1 << 20)
        out = torch.empty_like(x)
        scan(x, out)
        graph, _ = capture(scan, x, out)
        for size in range(1, 300):
            other = small_integers(size * 1000)
            self.assert_same(scan(other, torch.empty_like(other)), other.cumsum(0))
        bystanders = [torch.full([512 << i % 4], 7, dtype=torch.uint8, device="cuda") for i in range(4000)]
        x.copy_(small_integers(1 << 20))
        graph.replay()
        self.assert_same(out, x.cumsum(0))
        self.assertTrue(bool((torch.cat(bystanders) == 7).all()))

        later, _ = capture(scan, x, out)
        out.zero_()
        later.replay()
        self.assert_same(out, x.cumsum(0))

    def test_capture_at_a_new_shape_is_refused_and_harms_nothing(self):
        scan, x = export("prefixsum", "--no-board").prefixsum, small_integers(1000)
        out = torch.empty_like(x)
        with torch.cuda.graph(torch.cuda.CUDAGraph()):
            out.zero_()
            self.assertRaisesRegex(RuntimeError, "before the capture", scan, x, out)
        self.assert_same(scan(x, out), x.cumsum(0))

    def test_streams_and_threads_run_side_by_side(self):
        scan = export("prefixsum", "--no-board").prefixsum
        inputs = [small_integers(1 << 22) for _ in range(4)]
        streams = [torch.cuda.Stream() for _ in inputs]
        torch.cuda.synchronize()

        def on_stream(stream, x):
            with torch.cuda.stream(stream):
                return scan(x, torch.empty_like(x))

        with ThreadPoolExecutor(4) as pool:
            for each in map, pool.map:
                rounds = [list(each(on_stream, streams, inputs)) for _ in range(10)]
                torch.cuda.synchronize()
                for outputs in rounds:
                    self.assert_same(outputs, [x.cumsum(0) for x in inputs])
                torch.cuda.synchronize()


class GpuCooperative(NeedsGpu):
    def test_grid_that_is_not_all_resident_is_passed_over_for_one_that_is(self):
        for flags in ["--no-board"], []:
            with self.subTest(flags):
                module, x = export("prefixsum", *flags), small_integers(1 << 20)
                module.ROUTER.routes = [module.Route([len(x)], COOPERATIVE, {}, {"kEach": each}) for each in (33, 1)]
                with self.assertWarnsRegex(UserWarning, "passing over .* can be resident"):
                    module.custom_kernel((x, torch.empty_like(x)))
                y = small_integers(len(x))
                self.assert_same(module.custom_kernel((y, torch.empty_like(y))), y.flip(0))


class GpuBoard(NeedsGpu):
    def test_launcher_gives_the_bits_that_python_gives(self):
        module = export("qr")
        for size in (20, 32, 32), (3, 100, 100), (1, 8200, 8200):  # one launch, dependent launches, and GEMM steps
            with self.subTest(size):
                module.custom_kernel(torch.randn(size, device="cuda"))
                a = torch.randn(size, device="cuda")
                self.assert_same(module.SOLVER.launch(a), module.SOLVER.solve(a))

    def test_outputs_are_accounted_for_by_pytorch(self):
        module, a = export("qr"), torch.randn(64, 32, 32, device="cuda")
        module.custom_kernel(a)
        before = torch.cuda.memory_allocated()
        outputs = module.SOLVER.launch(a)
        self.assertEqual(torch.cuda.memory_allocated() - before, sum(x.nbytes for x in outputs))
        del outputs
        self.assertEqual(torch.cuda.memory_allocated(), before)
        self.assertRaisesRegex(ValueError, "must be on one CUDA device", module.custom_kernel, a.cpu())

    def test_capture_is_refused_and_points_to_the_other_file(self):
        scan, x = export("prefixsum").custom_kernel, small_integers(1000)
        out = torch.empty_like(x)
        scan((x, out))
        with torch.cuda.graph(torch.cuda.CUDAGraph()):
            out.zero_()
            self.assertRaisesRegex(RuntimeError, "--no-board", scan, (x, out))
        self.assert_same(scan((x, out)), x.cumsum(0))
