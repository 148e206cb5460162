"""The other end of support/python.h.

Messages come over descriptor 3, framed as in support/channel.h. The first has the device and the modules. Each later
one names a function and has its arguments. A reply is an error, or an empty string and the results.
"""

import ast
import ctypes
import importlib
import importlib.abc
import importlib.machinery
import signal
import socket
import struct
import sys
import traceback
import types
from collections.abc import Sequence
from typing import Any

PR_SET_PDEATHSIG = 1


class OntoCpu(ast.NodeTransformer):
    """Lets code that was written for a GPU run without one."""

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if node.value in ("cuda", "cuda:0"):
            node.value = "cpu"
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Attribute) and node.func.attr == "cuda":
            node.func.attr, node.args, node.keywords = "cpu", [], []
        return self.generic_visit(node)


class Modules(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self) -> None:
        self.texts: dict[str, bytes] = {}
        self.device = "cpu"

    def take(self, device: str, parts: Sequence[bytes]) -> None:
        try:
            import torch
        except ImportError as error:
            raise RuntimeError(
                f"{sys.executable} cannot import PyTorch ({error}); install it, or name another Python in HONE_PYTHON"
            ) from error
        self.device = device if device == "cpu" or torch.cuda.is_available() else "cpu"
        self.texts = dict(zip(map(bytes.decode, parts[::2]), parts[1::2], strict=True))

    def find_spec(self, name: str, path: Any, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        is_package = any(other.startswith(name + ".") for other in self.texts)
        return importlib.machinery.ModuleSpec(name, self, is_package=is_package) if name in self.texts else None

    def exec_module(self, module: types.ModuleType) -> None:
        file = module.__name__ + ".py"
        tree = ast.parse(self.texts[module.__name__].decode(), file)
        moves = self.device == "cpu" and not module.__package__  # hone's own package chooses its devices itself
        exec(compile(OntoCpu().visit(tree) if moves else tree, file, "exec"), vars(module))

    def get_source(self, name: str) -> str:
        return self.texts[name].decode()

    def explain(self, error: BaseException) -> str:
        """One line, with the place if it is in the user's files."""
        if isinstance(error, SyntaxError):
            return f"{error.filename}:{error.lineno}: {error.msg}"
        files = {f"{name}.py" for name in self.texts if not name.startswith("hone_")}
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
        if not frames:
            return str(error) or type(error).__name__
        return f"{frames[-1].filename}:{frames[-1].lineno}: {type(error).__name__}: {error}"


def main() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    sys.path[:] = [entry for entry in sys.path if entry]  # the working folder is not the problem's
    sys.meta_path.insert(0, modules := Modules())
    parent = socket.socket(fileno=3).makefile("rwb")
    while header := parent.read(8):
        (count,) = struct.unpack("Q", header)
        name, *arguments = (parent.read(size) for size in struct.unpack(f"{count}Q", parent.read(8 * count)))
        module, _, function = name.decode().rpartition(".")
        reply = [b""]
        try:
            if module:
                reply += getattr(importlib.import_module(module), function)(*arguments)
            else:
                modules.take(function, arguments)
        except (Exception, SystemExit) as error:
            reply = [modules.explain(error).encode(errors="replace")]
        parent.write(struct.pack(f"{len(reply) + 1}Q", len(reply), *map(len, reply)))
        parent.writelines(reply)
        parent.flush()


if __name__ == "__main__":
    main()
