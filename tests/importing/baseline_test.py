"""How a problem.py is run for its baselines. The GPU's clock is left out."""

import json
import struct
import sys
import types
import unittest
from unittest import mock

import torch
from common import ROOT

problem = sys.modules["problem"] = types.ModuleType("problem")
for name in ("reference", "baseline"):
    module = sys.modules[f"hone_{name}"] = types.ModuleType(f"hone_{name}")
    exec((ROOT / f"src/measure/torch_{name}.py").read_text().replace('"cuda"', '"cpu"'), vars(module))
baseline = sys.modules["hone_baseline"]

X = {"name": "x", "dtype": "bfloat16", "size": [4, 8], "scalar": False}
RATE = {"name": "rate", "dtype": "float32", "size": [], "scalar": True}
REQUEST = json.dumps({"values": {"rows": 4, "width": 8}, "inputs": [X, RATE]})


class Baseline(unittest.TestCase):
    def time(self, reference, compiled=b""):
        """With a GPU on which a row of calls takes 6 ms."""
        problem.reference = reference
        event = mock.Mock(**{"return_value.elapsed_time.return_value": 6})
        with (
            mock.patch.multiple(torch.cuda, Event=event, _sleep=mock.Mock()),
            mock.patch.object(baseline, "FLUSHED_BYTES", 1),
        ):
            return struct.unpack("d", baseline.serve_time(REQUEST.encode(), b"3", compiled)[0])[0]

    def test_reference_runs_in_its_own_types_and_at_pytorchs_default_precision(self):
        seen = set()
        self.assertEqual(
            self.time(lambda x, rate, width: seen.add((x.dtype, width, torch.backends.cudnn.allow_tf32))), 2000
        )
        self.assertEqual((seen, torch.backends.cudnn.allow_tf32), ({(torch.bfloat16, 8, True)}, False))

    def test_reference_that_needs_wide_inputs_gets_them(self):
        self.assertEqual(self.time(lambda x, rate: x @ torch.ones(8)), 2000)

    def test_compiled_reference_is_compiled_once(self):
        graphs, compile_with = [], torch.compile

        def backend(graph, inputs):
            graphs.append(graph)
            return graph.forward

        with mock.patch.object(
            torch, "compile", lambda function, **options: compile_with(function, backend=backend, **options)
        ):
            self.time(lambda x, rate, width: x.sin() * rate / width, b"compiled")
        self.assertEqual(len(graphs), 1)
