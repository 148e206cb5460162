"""What hone_linalg promises on a GPU: PyTorch's accuracy, the same bits each time, and no hidden NaN or infinity."""

import itertools
import math
import unittest

import torch
from library import DEVICE, hone_linalg, problems_run
from qr_errors import explicit_errors, share_of_allowance
from qr_matrices import rectangles

# Between them they reach every champion, tall and wide, with ragged edges.
SHAPES = [
    (40, 1, 1),
    (40, 16, 4),
    (40, 16, 16),
    (40, 9, 31),
    (12, 256, 32),
    (8, 128, 128),
    (8, 50, 301),
    (2, 2047, 65),
    (1, 4096, 256),
    (2, 333, 333),
    (1, 768, 768),
    (1, 300, 1100),
]


def bits(x):
    return x.contiguous().view(torch.int32)


@unittest.skipUnless(DEVICE == "cuda", "needs a GPU")
class Results(unittest.TestCase):
    def test_qr_is_as_accurate_as_pytorch(self):
        for shape in SHAPES:
            for kind, a in rectangles(*shape):
                with self.subTest(kind, shape=shape), problems_run() as problems:
                    ours, theirs = (explicit_errors(a, *module.qr(a)) for module in (hone_linalg, torch.linalg))
                    self.assertLess(share_of_allowance(ours, theirs).max(), 1)
                    self.assertEqual(problems, ["qr_explicit"])

    def test_r_alone_and_signs_are_pytorchs_where_the_matrix_decides_them(self):
        for batch, m, n in SHAPES:
            with self.subTest(shape=(batch, m, n)):
                torch.manual_seed(m)
                a = torch.randn(batch, m, n, device="cuda")
                wanted = torch.linalg.qr(a.double(), "r").R.float()
                for mode in "r", "reduced":
                    torch.testing.assert_close(hone_linalg.qr(a, mode).R, wanted, rtol=0, atol=1e-3 * math.sqrt(m))

    def test_lstsq_is_as_accurate_as_pytorch(self):
        for (batch, m, n), decades in itertools.product([(64, 32, 8), (8, 512, 64), (1, 4096, 200)], [0, 4]):
            with self.subTest(shape=(batch, m, n), decades=decades), torch.device("cuda"):
                torch.manual_seed(m)
                a = torch.randn(batch, m, n) * torch.logspace(0, -decades, n) @ torch.randn(n, n)
                b = a @ torch.randn(batch, n, 2) + 1e-3 * torch.randn(batch, m, 2)
                exact = torch.linalg.lstsq(a.double(), b.double()).solution
                ours, theirs = ((x.lstsq(a, b).solution - exact).norm() for x in (hone_linalg, torch.linalg))
                self.assertLess(ours, 4 * theirs)

    def test_bits_do_not_depend_on_the_call_or_on_the_place_in_the_batch(self):
        for batch, m, n in SHAPES:
            with self.subTest(shape=(m, n)):
                a = torch.randn(6 * batch, m, n, device="cuda")
                a[::3, :, n // 2] = a[::3, :, 0]
                first = hone_linalg.qr(a)
                for _ in range(4):
                    order = torch.randperm(len(a), device="cuda")
                    for wanted, found in zip(first, hone_linalg.qr(a[order]), strict=True):
                        self.assertTrue(torch.equal(bits(wanted[order]), bits(found)))

    def test_value_that_is_not_finite_shows_in_its_own_r_alone(self):
        for (_, m, n), mode, around in itertools.product(SHAPES, ["reduced", "r"], [1, 0]):
            lines = ({line % size for line in (0, 33, size // 2, -1)} for size in (m, n))
            rows, columns = torch.tensor(list(itertools.product(*lines)), device="cuda").T
            clean = torch.randn(2 * len(rows) + 1, m, n, device="cuda")
            clean[1::2] *= around
            wanted = hone_linalg.qr(clean, mode).R
            for value in math.nan, -math.inf:
                with self.subTest(mode, shape=(m, n), around=around, value=value):
                    a = clean.clone()
                    a[1::2][torch.arange(len(rows)), rows, columns] = value
                    r = hone_linalg.qr(a, mode).R
                    self.assertFalse(r[1::2].isfinite().flatten(1).all(1).any())
                    self.assertTrue(torch.equal(bits(r[::2]), bits(wanted[::2])))
