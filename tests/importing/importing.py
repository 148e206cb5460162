"""The importer in this process, where PyTorch has to load only once, and hone itself beside it."""

import importlib
import json
import os
import sys
import textwrap
import unittest

import torch
from common import ROOT, Workspace

os.environ["HONE_PYTHON"] = sys.executable
sys.path.insert(0, str(ROOT / "src/problem"))
torch.set_num_threads(1)

Refusal = importlib.import_module("hone_import.refusal").Refusal
HEAD = "import torch\nfrom torch import nn\n"
TYPES = {"float32": "f32", "float64": "f64", "bfloat16": "bf16", "int32": "i32", "int64": "i64", "bool": "bool"}

GATE = """
    class Model(nn.Module):
        def __init__(self, width, slope=0.5):
            super().__init__()
            self.gain, self.spare, self.slope = nn.Parameter(torch.randn(width)), nn.Linear(3, 3), slope

        def forward(self, x):
            return torch.sigmoid(x * self.slope) * self.gain

    def get_inputs():
        return [torch.randn(64, 256)]

    def get_init_inputs():
        return [256]
"""

GATE_KERNEL = """#include <hone/plan.cuh>

__global__ void gate(const float* x, const float* gain, float* out, int width) {
  const int64_t start = int64_t{blockIdx.x} * width;
  for (int i = threadIdx.x; i < width; i += blockDim.x) out[start + i] = gain[i] / (1 + expf(-0.5f * x[start + i]));
}

HONE_PLAN(Plan& plan, const IO& io) {
  plan.launch(kernel("gate"), {.grid = io.batch, .block = 32}, io.x, io.gain, io.out, io.x_1);
}
"""


def source_of(code):
    return HEAD + textwrap.dedent(code)


def serve(importer, **request):
    text = json.dumps({"io": "Io", "types": TYPES} | request).encode()
    return json.loads(importlib.import_module(f"hone_import.{importer}").serve(text)[0])


def import_code(code, target=""):
    """The files of the problem, and under "choices" what the user is told."""
    reply = serve("file", file="mine.py", source=source_of(code), target=target)
    return reply["files"] | {"choices": "\n".join(reply["choices"])}


def names_in(source):
    exec(source, names := {"__name__": "mine"})
    return names


class WithHone(unittest.TestCase):
    def setUp(self):
        self.space = Workspace().share_cache()
        self.space.configure(evaluator="emulator")

    def write(self, name, text):
        (self.space.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.space.path / name).write_bytes(text.encode() if isinstance(text, str) else text)

    def read(self, name):
        return (self.space.path / name).read_text()

    def hone(self, *arguments, status=0):
        """All that it prints."""
        found = self.space.start(*arguments).wait()
        text = self.read("out") + self.read("log")
        self.assertEqual(found, status, text)
        return text

    def start_from(self, problem, kernel):
        yaml = self.read(f"kernels/{problem}/problem.yaml")
        io = next(line[4:] for line in yaml.splitlines() if line.startswith("io: "))
        self.write(f"kernels/{problem}/simple.cu", kernel.replace("IO", io))
        self.write(f"kernels/{problem}/problem.yaml", yaml.replace("# start:", "start:"))
