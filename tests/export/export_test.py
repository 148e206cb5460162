"""An export's Python side."""

from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from common import ROOT
from stand_in import StandIn, torch


class WithoutGpu(StandIn):
    def load(self, problem, *flags):
        module = super().load(problem, *flags)
        module.load_extension = lambda source: None
        return module

    def test_scalars_travel_by_value_and_a_tensor_that_is_written_in_place_by_its_own_address(self):
        module = self.load(str(ROOT / "tests/problems/sparse_step"))
        kinds, element = module.ParameterKind, module.Element
        scalars = module.Scalar(self.place(3)), module.Scalar(self.place(4)._replace(element=element.I32))
        self.make_plan = lambda route: module.Plan([], [self.step(self.place(5), *scalars)])
        parameters = [self.pointer, (kinds.SCALAR, element.F32), (kinds.SCALAR, element.I32)]
        self.kernel = self.kernel._replace(parameters=parameters)
        table, grad = (self.on_card(3, 3, dtype=torch.float32) for _ in range(2))
        index = self.on_card(3, dtype=torch.int32)
        with mock.patch.object(torch.autograd.graph, "increment_version", create=True) as changed:
            for lr, step in (1, 7), (-2.0, -1):
                self.assertIsNone(module.sparse_step(table, index, grad, lr, step))
        wanted = [[table.data_ptr(), 0x3F800000, 7], [table.data_ptr(), 0xC0000000, 0xFFFFFFFF]]
        self.assertEqual([arguments for _, arguments in self.launches], wanted)
        self.assertEqual((len(self.shapes), changed.call_count), (1, 2))
        with self.assertRaisesRegex(TypeError, "step must be an integer"):
            module.sparse_step(table, index, grad, 1, 0.5)

    def test_function_launches_on_the_current_stream_with_its_arguments(self):
        attention, (q, k, v) = self.load("attention").attention, (self.on_card(2, 3, 5, 64) for _ in "qkv")
        out = attention(q, k, v, causal=True)
        self.stream = 77
        attention(q, k, v, 0)
        attention(q, k, v, 0)
        self.assertEqual(self.shapes, [[2, 3, 5, 64, 1], [2, 3, 5, 64, 0]])
        self.assertEqual([stream for stream, _ in self.launches], [0, 77, 77])
        self.assertEqual(self.launches[0][1], [x.data_ptr() for x in (q, k, v, out)])
        self.assertEqual((out.shape, out.dtype), (q.shape, q.dtype))

    def test_function_refuses_what_its_kernels_cannot_take(self):
        attention, good = self.load("attention").attention, self.on_card(1, 2, 5, 64)
        for k, causal, words in [
            (self.on_card(1, 2, 5, 64, dtype=torch.float32), 0, "k must hold torch.bfloat16"),
            (self.on_card(1, 2, 6, 64), 0, "has the shape"),
            (self.on_card(2, 5, 64), 0, "has the shape"),
            (torch.zeros(1, 2, 5, 64, dtype=torch.bfloat16), 0, "k must be on a CUDA device"),
            (self.on_card(1, 5, 2, 64).transpose(1, 2), 0, "k must be contiguous"),
            ([1.0], 0, "k must be a tensor"),
            (good, 2, "causal must be one of"),
            (good, "yes", "causal must be an integer"),
        ]:
            with self.subTest(words), self.assertRaisesRegex((TypeError, ValueError), words):
                attention(good, k, good, causal)
        self.assertEqual(self.launches, [])

    def test_dimension_is_found_from_a_formula(self):
        swiglu = self.load("dit_swiglu").dit_swiglu
        self.assertEqual(swiglu(self.on_card(3, 10)).shape, (3, 5))
        self.assertEqual(swiglu(self.on_card(0, 10)).shape, (0, 5))
        self.assertRaises(ValueError, swiglu, self.on_card(3, 11))
        self.assertEqual(self.shapes, [[3, 5]])

    def test_empty_input_with_an_output_that_is_not_empty_is_refused(self):
        module, values = self.load("dit_step_cache"), {"tokens": 0, "width": 8}
        given = [self.on_card(*tensor.size(values), dtype=tensor.dtype) for tensor in module.CONTRACT.given()]
        self.assertRaisesRegex(ValueError, "is empty", module.dit_step_cache, *given)

    def test_file_for_a_board_keeps_to_the_default_queue_and_its_convention(self):
        self.stream = 77
        x, out = (self.on_card(9, dtype=torch.float32) for _ in range(2))
        self.assertIs(self.load("prefixsum").custom_kernel((x, out)), out)
        self.assertIs(self.load("prefixsum", "--no-board").prefixsum(x, out), out)
        self.assertEqual(self.launches, [(stream, [x.data_ptr(), out.data_ptr()]) for stream in (0, 77)])
        h, tau = self.load("qr").custom_kernel(self.on_card(2, 4, 4, dtype=torch.float32))
        self.assertEqual((h.shape, tau.shape, self.shapes[-1]), ((2, 4, 4), (2, 4), [2, 4]))


class Scan(StandIn):
    """A function for the user's own code, whose one launch also takes 1,000 bytes of scratch."""

    def setUp(self):
        super().setUp()
        self.load("prefixsum", "--no-board")
        self.kernel = self.kernel._replace(parameters=[self.pointer] * 3)
        self.make_plan = lambda route: self.module.Plan([1000], [self.step(*self.tensors, self.place(2))])

    def scan(self, size=8):
        return self.module.prefixsum(*(self.on_card(size, dtype=torch.float32) for _ in range(2)))


class StreamsAndGraphs(Scan):
    def test_every_call_takes_scratch_of_its_own_from_the_allocator_and_gives_it_back(self):
        allocate, taken = self.module.allocate, []
        self.module.allocate = lambda *layout: taken.append(allocate(*layout)) or taken[-1]
        for stream in 0, 5, 6, 5:
            self.stream = stream
            self.scan()
        self.assertEqual([stream for stream, _ in self.launches], [0, 5, 6, 5])
        self.assertEqual([arguments[2] for _, arguments in self.launches], [x.data_ptr() for x in taken])
        self.assertEqual([x.numel() for x in taken], [1024] * 4)
        taken.clear()
        self.assertEqual([held() for held in self.allocations], [None] * 4)

    def test_capture_needs_one_earlier_call_on_any_stream_or_thread_however_many_shapes_follow(self):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(self.scan).result()
        for size in range(9, 300):
            self.scan(size)
        self.stream, self.capturing = 77, True
        self.scan(8)
        self.scan(9)
        self.assertEqual([stream for stream, _ in self.launches[-2:]], [77, 77])

    def test_capture_at_a_new_shape_says_what_to_do(self):
        self.capturing = True
        self.assertRaisesRegex(RuntimeError, "one call at this shape before the capture", self.scan)
        self.capturing = False
        self.scan()
        self.assertEqual(len(self.launches), 1)

    def test_gemm_gets_the_stream_and_a_workspace_of_the_call_and_no_new_handle(self):
        module, launch = self.module, self.make_plan(None).steps[0]
        a, c = (module.Operand(self.place(buffer), module.Strides(2, 0, False)) for buffer in (0, 1))
        gemm = module.Gemm(2, 2, 2, 1, module.Compute.F32, 1.0, 0.0, a, a, c)
        self.make_plan = lambda route: module.Plan([1000], [launch, gemm])
        self.scan()
        self.stream, self.capturing = 77, True
        with ThreadPoolExecutor(1) as pool:
            pool.submit(self.scan).result()
        self.assertEqual(self.blas[3:], [("stream", 77), ("workspace", self.launches[1][1][2] + 1024), ("gemm", 0)])


class Routes(Scan):
    def test_route_that_fails_a_check_is_passed_over(self):
        module, (x, out) = self.module, self.tensors
        integer = (module.ParameterKind.SCALAR, module.Element.I32)
        self.kernel = self.kernel._replace(parameters=[self.pointer, self.pointer, integer])
        good, bad = self.step(x, out, 7), []
        self.make_plan = lambda route: module.Plan([], bad if route.shape else [good])
        for size, (step, words) in enumerate(
            [
                (self.step(x, out, 1 << 31), "argument 3 is 2147483648, which does not fit"),
                (self.step(x, out, 0.5), "argument 3 is 0.5"),
                (self.step(x, out), "takes 3 arguments"),
                (self.step(x, self.place(1, 4000), 7), "argument 2 spans bytes 4000"),
                (good._replace(grid=(1, 65536, 1)), "the grid"),
                (good._replace(grid=((1 << 32) + 1, 1, 1)), "the grid"),
                (good._replace(block=(64, 32, 1)), "the block"),
                (good._replace(shared_bytes=1 << 17), "shared memory"),
                (good._replace(grid=(265, 1, 1), cooperative=True), "only 264 blocks"),
            ],
            start=1,
        ):
            bad[:] = [step]
            with self.subTest(words), self.assertWarnsRegex(UserWarning, f"passing over .* step 1, f: .*{words}"):
                self.scan(size)
            self.assertEqual([arguments[2] for _, arguments in self.launches], [7] * size)

    def test_shape_that_no_route_passes_is_an_error(self):
        self.make_plan = lambda route: self.module.Plan([], [self.step()])
        with self.assertWarns(UserWarning):
            self.assertRaisesRegex(ValueError, r"no kernel runs the shape \[8\]", self.scan)
        self.assertEqual(self.launches, [])

    def test_launch_is_cooperative_as_planned_and_starts_early_only_if_it_waits(self):
        step = self.make_plan(None).steps[0]
        steps = [step._replace(dependent=True)] * 2 + [step._replace(grid=(264, 1, 1), cooperative=True)]
        self.make_plan = lambda route: self.module.Plan([1000], steps)
        self.scan(8)
        self.kernel = self.kernel._replace(waits_for_previous_step=False)
        self.scan(9)
        self.assertEqual(self.attributes, [[], [6], [2], [], [], [2]])

    def test_warning_of_the_assembler_is_shown(self):
        self.kernel = self.kernel._replace(warnings=["ptxas info : (C7515) Potential Performance Loss"])
        self.assertWarnsRegex(UserWarning, "C7515", self.scan)
