"""What QR's exports promise on a GPU: PyTorch's accuracy, the same bits each time, and no hidden NaN or infinity."""

import itertools
import math
import unittest

try:
    import torch
except ImportError:
    raise unittest.SkipTest("needs PyTorch") from None

from qr_errors import errors, gate_use, gate_uses, share_of_allowance
from qr_exports import exported
from qr_matrices import matrices

# Between them they reach every champion, ragged edges, clusters, and each of blocked.cu's panel widths.
SHAPES = [
    (500, 1),
    (500, 3),
    (100, 17),
    (100, 32),
    (3000, 33),
    (2, 176),
    (16, 177),
    (2, 352),
    (4, 512),
    (2, 1024),
    (1, 2100),
]
STRICT = ["strict", "blocked.cu", "simple.cu"]


def cases(names: list[str]) -> list[tuple[str, int, int]]:
    return [(name, batch, n) for name in names for batch, n in SHAPES if name != "simple.cu" or n < 200]


def same_bits(first: torch.Tensor, second: torch.Tensor) -> bool:
    return bool(torch.equal(first.view(torch.int32), second.view(torch.int32)))


@unittest.skipUnless(torch.cuda.is_available(), "needs a GPU")
class GpuQr(unittest.TestCase):
    def test_strict_kernels_are_as_accurate_as_pytorch_and_meet_the_gate_with_room(self) -> None:
        for batch, n in SHAPES:
            for kind, a in matrices(batch, n):
                theirs = errors(a, *torch.geqrf(a))
                for name in (name for name in STRICT if (name, batch, n) in cases(STRICT)):
                    with self.subTest(name, n=n, kind=kind):
                        ours = errors(a, *exported(name)(a))
                        self.assertLess(share_of_allowance(ours, theirs).max(), 1)
                        self.assertLess(gate_use(ours), 0.8)

    def test_pytorch_meets_the_strict_gate_and_uses_about_a_quarter_of_it(self) -> None:
        for batch, n in (100, 4), (100, 32), (16, 176), (4, 512), (2, 1024), (1, 4096):
            with self.subTest(n=n):
                torch.manual_seed(n)
                a = torch.randn(batch, n, n, device="cuda")
                for use in gate_uses(errors(a, *torch.geqrf(a))):
                    self.assertTrue(0.22 < use < 0.7, use)

    def test_board_kernels_miss_the_strict_gate(self) -> None:
        a = torch.randn(2, 1024, 1024, device="cuda")
        self.assertGreater(gate_use(errors(a, *exported("board")(a))), 10)

    def test_results_do_not_depend_on_timing_or_on_the_place_in_the_batch(self) -> None:
        rival, load = torch.cuda.Stream(), torch.randn(2048, 2048, device="cuda")
        for name, batch, n in cases([*STRICT, "board"]):
            with self.subTest(name, n=n):
                a = torch.randn(min(batch * 20, 2000), n, n, device="cuda")
                a[::3, :, n // 2] = a[::3, :, 0]  # a panel that the Gram matrix cannot factor
                first = exported(name)(a)
                for products in range(6):
                    with torch.cuda.stream(rival):
                        for _ in range(products):
                            torch.mm(load, load)
                    order = torch.randperm(len(a), device="cuda")
                    for wanted, found in zip(first, exported(name)(a[order]), strict=True):
                        self.assertTrue(same_bits(wanted[order], found))

    def test_value_that_is_not_finite_shows_in_its_own_r_alone(self) -> None:
        for (name, _, n), around in itertools.product(cases([*STRICT, "board"]), ["normal", "zeros", "tiny", "upper"]):
            lines = sorted({line % n for line in (0, 5, 31, 32, 70, n // 2, -2, -1)})
            rows, columns = torch.tensor(list(itertools.product(lines, lines)), device="cuda").T
            clean = torch.randn(2 * len(rows) + 1, n, n, device="cuda")
            if around == "upper":
                clean[1::2] = clean[1::2].triu()
            else:
                clean[1::2, :, 0 if around == "zeros" else 1 :] *= {"normal": 1, "zeros": 0, "tiny": 1e-20}[around]
            wanted = exported(name)(clean)
            for value in math.nan, math.inf, -math.inf:
                with self.subTest(name, n=n, around=around, value=value):
                    a = clean.clone()
                    a[1::2][torch.arange(len(rows)), rows, columns] = value
                    h, tau = exported(name)(a)
                    self.assertFalse(h[1::2].triu().isfinite().flatten(1).all(1).any())
                    self.assertTrue(same_bits(h[::2], wanted[0][::2]) and same_bits(tau[::2], wanted[1][::2]))
