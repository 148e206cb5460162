"""hone_linalg behaves as PyTorch's operators do, and takes the calls that it should."""

import itertools
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import torch
from library import DEVICE, hone_linalg, problems_run
from torch.linalg import qr as qr_bound_early

MODES = ["reduced", "complete", "r"]


def normal(*size, **options):
    return torch.randn(size, device=DEVICE, **options)


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


class Case(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(1)
        self.addCleanup(hone_linalg.disable)
        self.run_problems = self.enterContext(problems_run())

    def assert_alike(self, ours, theirs):
        self.assertIs(type(ours), type(theirs))
        torch.testing.assert_close(ours, theirs, rtol=2e-3, atol=2e-4)
        for x, y in zip(as_tuple(ours), as_tuple(theirs), strict=True):
            self.assertEqual(*([s for s, n in zip(z.stride(), z.shape, strict=True) if n > 1] for z in (x, y)))

    def assert_ran(self, *problems):
        self.assertEqual(self.run_problems, list(problems))
        self.run_problems.clear()


class Results(Case):
    def test_qr_has_pytorchs_values_signs_and_strides(self):
        sizes = [(1, 1), (5, 3), (3, 5), (6, 6), (7, 1), (1, 7), (40, 33)]
        for batch, size, mode in itertools.product([(8,), (2, 4)], sizes, MODES):
            with self.subTest(batch=batch, size=size, mode=mode):
                a = normal(*batch, *size)
                self.assert_alike(hone_linalg.qr(a, mode), torch.linalg.qr(a, mode))
                self.assert_ran("qr_r" if mode == "r" else "qr_explicit")

    def test_triangular_matrix_is_its_own_r(self):
        for n in 4, 32, 100, 176, 352, 512, 1024:
            with self.subTest(n=n):
                a = (normal(n, n) / n + torch.eye(n, device=DEVICE)).triu()
                self.assert_alike(hone_linalg.qr(a), torch.linalg.qr(a))
                self.assert_alike(hone_linalg.geqrf(a), torch.geqrf(a))

    def test_input_may_have_any_strides(self):
        for a in normal(3, 9, 6).mT, normal(3, 20, 12)[:, 1::2, 3:], normal(9, 4).expand(3, 9, 4):
            self.assert_alike(hone_linalg.qr(a), torch.linalg.qr(a))
            self.assert_ran("qr_explicit")

    def test_input_that_is_copied_on_write_is_not_copied(self):
        a = normal(8, 11, 5)._lazy_clone()
        for _ in range(2):  # a shape's first call takes another way
            hone_linalg.qr(a)
            self.assertTrue(torch._C._is_cow_tensor(a))

    def test_geqrf_of_a_square_is_ours(self):
        a = normal(3, 12, 12)
        self.assert_alike(hone_linalg.geqrf(a), torch.geqrf(a))
        self.assert_ran("qr")

    def test_householder_product_takes_any_reflectors(self):
        for m, n, k in (9, 9, 9), (9, 5, 5), (9, 5, 2), (1, 1, 1):
            h, tau = normal(2, 4, m, n) / 3, torch.rand(2, 4, k, device=DEVICE)
            tau[0, 0, 0] = 0
            self.assertIsNotNone(hone_linalg.operators.householder_product(h, tau))
            self.assert_alike(hone_linalg.householder_product(h, tau), torch.linalg.householder_product(h, tau))

    def test_lstsq_takes_vectors_and_broadcasts(self):
        for a, b in [
            ((8, 12, 4), (8, 12, 3)),
            ((8, 12, 4), (8, 12)),
            ((12, 4), (12,)),
            ((8, 5, 5), (8, 5, 2)),
            ((16, 4, 12), (16, 4, 2)),
            ((3, 1, 12, 4), (1, 4, 12, 2)),
        ]:
            with self.subTest(a=a, b=b):
                system = normal(*a), normal(*b)
                self.assert_alike(hone_linalg.lstsq(*system), torch.linalg.lstsq(*system, driver="gels"))
                self.assert_ran("lstsq")

    def test_other_types_and_empty_tensors_go_to_pytorch(self):
        for a in normal(4, 3, dtype=torch.float64), normal(4, 3, dtype=torch.complex64), normal(0, 3), normal(0, 4, 3):
            self.assert_alike(hone_linalg.qr(a), torch.linalg.qr(a))
        self.assert_ran()


class Errors(Case):
    def outcome(self, function, *arguments, **options):
        try:
            return str(function(*arguments, **options))
        except RuntimeError as error:
            return type(error), str(error)

    def test_faulty_call_gets_pytorchs_own_error(self):
        a, whole = normal(8, 5, 3), torch.empty(0, dtype=torch.int32, device=DEVICE)
        for name, arguments, options in [
            ("qr", [normal(3)], {}),
            ("qr", [a, "economic"], {}),
            ("qr", [a.int()], {}),
            ("qr", [a], {"out": (whole, whole.clone())}),
            ("householder_product", [a.mT, normal(8, 3)], {}),
            ("householder_product", [a, normal(8, 4)], {}),
            ("householder_product", [a, normal(7, 3)], {}),
            ("householder_product", [a, normal(8, 3).double()], {}),
            ("lstsq", [a, normal(8, 4, 1)], {}),
            ("lstsq", [a, normal(7, 5, 1)], {}),
            ("lstsq", [a, normal(8, 5, 1).double()], {}),
            ("lstsq", [a, normal(8, 5, 1)], {"driver": "guess"}),
        ]:
            with self.subTest(name, options=options):
                theirs = self.outcome(getattr(torch.linalg, name), *arguments, **options)
                self.assertIsInstance(theirs, tuple)
                self.assertEqual(self.outcome(getattr(hone_linalg, name), *arguments, **options), theirs)

    def test_lstsq_without_rank_ends_as_pytorchs_does(self):
        system = torch.zeros(5, 3, device=DEVICE), normal(5, 1)
        self.assertEqual(*(self.outcome(x.lstsq, *system, driver="gels") for x in (hone_linalg, torch.linalg)))
        self.assert_ran("lstsq")


class Outputs(Case):
    def test_empty_outputs_are_sized_and_returned(self):
        a, outs = normal(8, 7, 4), (normal(0), normal(0))
        results = hone_linalg.qr(a, out=outs)
        self.assertTrue(all(x is y for x, y in zip(results, outs, strict=True)))
        self.assert_alike(results, torch.linalg.qr(a, out=(normal(0), normal(0))))
        self.assert_ran("qr_explicit")

    def test_output_may_be_the_input_and_a_view(self):
        memory = normal(2, 8, 30, 4)
        wanted, untouched = torch.linalg.qr(memory[1]), memory[0].clone()
        hone_linalg.qr(memory[1], out=(memory[1], r := normal(8, 4, 4)))
        torch.testing.assert_close((memory[1], r, memory[0]), (*wanted, untouched), rtol=1e-4, atol=1e-5)
        self.assert_ran("qr_explicit")

    def test_output_of_another_size_gets_pytorchs_warning(self):
        with self.assertWarnsRegex(UserWarning, "resized"):
            q, _ = hone_linalg.qr(normal(8, 7, 4), out=(normal(3), normal(0)))
        self.assertEqual(q.shape, (8, 7, 4))


class Routing(Case):
    def test_enable_reaches_every_thread_and_early_bindings_until_disable(self):
        a = normal(8, 6, 4)
        hone_linalg.qr(a)
        self.assert_ran("qr_explicit")
        torch.linalg.qr(a)
        self.assert_ran()
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            hone_linalg.enable()
        with ThreadPoolExecutor() as pool:
            pool.submit(qr_bound_early, a).result()
        with torch.inference_mode():
            torch.linalg.qr(a, "r")
        self.assert_ran("qr_explicit", "qr_r")
        hone_linalg.disable()
        torch.linalg.qr(a)
        self.assert_ran()

    def test_derivatives_are_pytorchs_in_both_modes_and_to_second_order(self):
        def loss(module, a):
            q, r = module.qr(a)
            return (q.cumsum(-2) ** 3).sum() + r.sin().sum() + module.lstsq(a, a[..., :1] ** 2).solution.sum()

        a, tangent = normal(8, 12, 4), normal(8, 12, 4)
        for derive in [
            lambda f: torch.autograd.functional.vjp(f, a)[1],
            lambda f: torch.autograd.functional.hvp(f, a, tangent)[1],
            lambda f: torch.func.jvp(f, (a,), (tangent,))[1],
            lambda f: torch.func.vmap(torch.func.grad(lambda x: f(x[None])))(a),
        ]:
            ours, theirs = (derive(partial(loss, module)) for module in (hone_linalg, torch.linalg))
            torch.testing.assert_close(ours, theirs, rtol=2e-3, atol=2e-3)
            self.assertEqual(set(self.run_problems), {"qr_explicit", "lstsq"})
            self.run_problems.clear()

    def test_compiled_graph_still_reaches_the_kernels(self):
        a, backend = normal(8, 9, 4), "inductor" if DEVICE == "cuda" else "aot_eager"
        wanted = torch.linalg.qr(a).Q + 1
        for prepare, qr in (lambda: None, hone_linalg.qr), (hone_linalg.enable, torch.linalg.qr):
            prepare()
            compiled = torch.compile(lambda x, qr=qr: qr(x).Q + 1, backend=backend, fullgraph=True)
            torch.testing.assert_close(compiled(a), wanted, rtol=1e-4, atol=1e-5)
            self.assert_ran("qr_explicit")

    @unittest.skipUnless(DEVICE == "cuda", "needs a GPU")
    def test_cuda_graph_replays_on_new_data(self):
        for size in (64, 16, 4), (8, 256, 32), (2, 4096, 64), (2, 300, 300):
            a, graph = normal(*size), torch.cuda.CUDAGraph()
            hone_linalg.qr(a)
            with torch.cuda.graph(graph):
                results = hone_linalg.qr(a)
            a.normal_()
            graph.replay()
            torch.testing.assert_close(results, hone_linalg.qr(a), rtol=0, atol=0)
