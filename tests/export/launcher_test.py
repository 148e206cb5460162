"""The C++ launcher of a board's export, built by the real compiler against the real PyTorch."""

import ctypes
import gc
import os
import tempfile
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

from stand_in import StandIn, torch


class WithoutGpu(StandIn):
    def setUp(self):
        super().setUp()
        self.enterContext(warnings.catch_warnings())
        warnings.filterwarnings("error", "calls go through Python")
        self.module = self.load("qr")
        self.qr, self.a = self.module.custom_kernel, self.matrices(2, 4, 4)

    def matrices(self, *size):
        return self.on_card(*size, dtype=torch.float32)

    def without_python(self, module):
        return mock.patch.object(module.SOLVER, "solve", side_effect=AssertionError("the launcher declined"))

    def test_call_like_the_last_launches_on_its_own_input_and_fresh_outputs(self):
        first, b = self.qr(self.a), self.matrices(2, 4, 4)
        with self.without_python(self.module):
            second, third = self.qr(b), self.qr(b)
        self.assertEqual(self.launches[1:], [(0, [x.data_ptr() for x in (b, *out)]) for out in (second, third)])
        self.assertEqual(len({x.data_ptr() for x in (*first, *second, *third)}), 6)
        for x, y in zip(first, second, strict=True):
            self.assertEqual((type(x), x.shape, x.stride(), x.dtype), (type(y), y.shape, y.stride(), y.dtype))

    def test_outputs_are_plain_tensors_that_only_the_caller_holds(self):
        self.qr(self.a)
        h, _ = self.qr(self.a)
        h.fill_(2).requires_grad_().square().sum().backward()
        self.assertEqual(h.grad.unique().tolist(), [4])
        held = weakref.ref(h)
        del h
        self.assertIsNone(held())

    def test_other_tensors_are_checked_copied_or_planned_anew(self):
        self.qr(self.a)
        self.assertRaisesRegex(ValueError, "must hold torch.float32", self.qr, self.a.double())
        self.assertRaisesRegex(ValueError, "has the shape", self.qr, self.a.view(8, 4))
        for awkward in self.a.mT, self.matrices(33)[1:].view(2, 4, 4), self.matrices(1, 4, 4).expand(2, 4, 4):
            self.qr(awkward)
            self.assertNotEqual(self.launches[-1][1][0], awkward.data_ptr())
        for batch in 3, 0, 0, 2, 2:
            self.assertEqual(self.qr(self.matrices(batch, 4, 4))[1].shape, (batch, 4))
        self.assertEqual(self.shapes, [[2, 4], [3, 4]])

    def test_launcher_declines_what_is_no_tensor_of_its_device(self):
        self.qr(self.a)
        for given in [], [self.a, self.a], [None], [[1.0]], [torch.empty(2, 4, 4, device="meta")]:
            self.assertIsNone(self.module.SOLVER.launch(*given))
        self.assertEqual(len(self.launches), 1)

    def test_given_output_is_written_in_place(self):
        module, (x, out) = self.load("prefixsum"), (self.matrices(9) for _ in range(2))
        module.custom_kernel((out, x))
        with self.without_python(module):
            self.assertIs(module.custom_kernel((x, out)), out)
        self.assertEqual(self.launches[1], (0, [x.data_ptr(), out.data_ptr()]))

    def test_other_calls_keep_their_order_and_offsets(self):
        make = self.module.Schedule

        def with_a_call_first(*arguments, **settings):
            schedule = make(*arguments, **settings)
            call = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_uint64)(lambda address: self.launches.append(address) or 0)
            schedule.calls.insert(0, (call, (schedule.address(self.place(1, 48)),)))
            return schedule

        self.module.Schedule = with_a_call_first
        self.qr(self.a)
        with self.without_python(self.module):
            h, tau = self.qr(self.a)
        self.assertEqual(self.launches[2:], [h.data_ptr() + 48, (0, [x.data_ptr() for x in (self.a, h, tau)])])

    def test_launch_is_cooperative_as_planned(self):
        self.make_plan = lambda route: self.module.Plan([], [self.step(*self.tensors, cooperative=True)])
        self.qr(self.a)
        with self.without_python(self.module):
            self.qr(self.a)
        self.assertEqual(self.attributes, [[2], [2]])

    def test_capture_is_refused_and_points_to_the_other_file(self):
        self.qr(self.a)
        self.capturing = True
        for a in self.a, self.matrices(3, 4, 4):
            self.assertRaisesRegex(RuntimeError, "hone export --no-board", self.qr, a)
        self.capturing = False
        with self.without_python(self.module):
            self.assertEqual(self.qr(self.a)[1].shape, (2, 4))

    def test_failed_launch_raises(self):
        self.qr(self.a)
        self.status = 701
        with self.without_python(self.module):
            self.assertRaisesRegex(RuntimeError, "failed with status 701", self.qr, self.a)

    def test_launcher_keeps_its_schedule_alive_and_each_thread_has_its_own(self):
        self.qr(self.a)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(self.qr, self.a).result()
        self.assertEqual(self.shapes, [[2, 4]])

        def own_schedule():
            return self.module.SOLVER.prepare(-1, self.a.shape, self.a.dtype)[0].__self__

        with ThreadPoolExecutor(1) as pool:
            self.assertIsNot(pool.submit(own_schedule).result(), own_schedule())
        schedule = weakref.ref(own_schedule())
        self.module.SOLVER.prepare.cache_clear()
        gc.collect()
        self.assertIsNotNone(schedule())
        self.qr(self.matrices(3, 4, 4))
        gc.collect()
        self.assertIsNone(schedule())

    def test_later_process_needs_no_compiler(self):
        self.qr(self.a)
        module = self.load("qr")
        with mock.patch.dict(os.environ, CXX="false"):
            module.custom_kernel(self.a)
        with self.without_python(module):
            self.assertEqual(module.custom_kernel(self.a)[1].shape, (2, 4))

    def test_machine_without_a_compiler_is_warned_once_and_served_by_python(self):
        self.module.COMPILED = Path(self.enterContext(tempfile.TemporaryDirectory()))
        with mock.patch.dict(os.environ, CXX="false"), warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            outputs = [self.qr(a) for a in (self.a, self.a, self.matrices(3, 4, 4))]
        self.assertEqual(sum("needs a compiler" in str(warning.message) for warning in warned), 1)
        self.assertEqual(
            [addresses[1:] for _, addresses in self.launches], [[x.data_ptr() for x in y] for y in outputs]
        )

    def test_damaged_or_unwritable_cache_only_costs_a_build(self):
        self.module.COMPILED = folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        build = mock.Mock(return_value=b"code")
        self.assertEqual([self.module.build_once(("key",), build) for _ in range(2)], [b"code"] * 2)
        (file,) = folder.iterdir()
        file.write_bytes(file.read_bytes()[:-1])
        self.assertEqual(self.module.build_once(("key",), build), b"code")
        self.module.COMPILED = file / "under a file"
        self.assertEqual(self.module.build_once(("key",), build), b"code")
        self.assertEqual(build.call_count, 3)
