"""An export's Python side."""

import unittest

from stand_in import StandIn, export, torch


class WithoutGpu(StandIn):
    def load(self, problem, *flags):
        module = super().load(problem, *flags)
        module.load_extension = lambda source: None
        return module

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

    def test_file_for_a_board_keeps_to_the_default_queue_and_its_convention(self):
        self.stream = 77
        x, out = (self.on_card(9, dtype=torch.float32) for _ in range(2))
        self.assertIs(self.load("prefixsum").custom_kernel((x, out)), out)
        self.assertIs(self.load("prefixsum", "--no-board").prefixsum(x, out), out)
        self.assertEqual(self.launches, [(stream, [x.data_ptr(), out.data_ptr()]) for stream in (0, 77)])
        h, tau = self.load("qr").custom_kernel(self.on_card(2, 4, 4, dtype=torch.float32))
        self.assertEqual((h.shape, tau.shape, self.shapes[-1]), ((2, 4, 4), (2, 4), [2, 4]))


@unittest.skipUnless(torch and torch.cuda.is_available(), "needs a GPU")
class OnGpu(unittest.TestCase):
    def test_launches_and_gemms_wait_for_the_work_on_their_stream(self):
        compress = export("ikbo_compress").ikbo_compress
        w_c, w_u, e_c, e_u = (
            torch.randn(size, device="cuda").half() for size in [(9, 7), (9, 5), (4, 7, 8), (2, 5, 8)]
        )
        user = torch.tensor([0, 0, 1, 1], dtype=torch.int32, device="cuda")
        wanted = w_c.float() @ e_c.float() + (w_u.float() @ e_u.float())[user.long()]
        late_c, late_u = torch.zeros_like(e_c), torch.zeros_like(e_u)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            compress(w_c, w_u, late_c, late_u, user)  # compiles
            torch.cuda._sleep(1 << 28)
            found = compress(w_c, w_u, late_c.copy_(e_c), late_u.copy_(e_u), user)
        torch.cuda.synchronize()
        torch.testing.assert_close(found.float(), wanted, rtol=1e-2, atol=2e-2)
