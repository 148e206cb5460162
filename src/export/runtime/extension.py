"""Builds the C++ launcher as an extension of this PyTorch."""

import functools
import importlib.util
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch

from .cache import build_once

EXTENSION, EXTENSION_FLAGS = "hone_launcher", ("-O2", "-std=c++20")


def compile_extension(source: str) -> bytes:
    from torch.utils import cpp_extension  # slow to import, and needs setuptools

    # In a folder that lasts, a killed build would leave a lock that the next one waits on for ever.
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "launcher.cpp")).write_text(source)
        cpp_extension.load(EXTENSION, [str(file)], [*EXTENSION_FLAGS], build_directory=folder, is_python_module=False)
        return next(Path(folder).glob("*.so")).read_bytes()


@functools.cache
def load_extension(source: str) -> Any:
    """None, and a warning, on a machine that cannot build it."""
    inputs = (source, EXTENSION_FLAGS, sys.version, torch.__version__, torch.__file__)
    try:
        with tempfile.NamedTemporaryFile(suffix=".so") as file:
            Path(file.name).write_bytes(build_once(inputs, lambda: compile_extension(source)))
            name = f"{Path(file.name).stem}.{EXTENSION}"  # pybind11 keeps one module for each name
            spec = importlib.util.spec_from_file_location(name, file.name)
            assert spec and spec.loader
            spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
            return module
    except Exception as reason:
        warnings.warn(
            "calls go through Python, which takes some microseconds longer. The C++ launcher needs a compiler, ninja "
            f"and Python's headers, and did not build: {reason}",
            stacklevel=2,
        )
        return None
