"""Compiled code, in files that later processes find."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path

COMPILED = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "hone" / "compiled"


def build_once(inputs: tuple[object, ...], build: Callable[[], bytes]) -> bytes:
    """What `build` makes of these inputs. A damaged file, or a folder that cannot be written, only costs time."""
    file = COMPILED / hashlib.sha256(repr(inputs).encode()).hexdigest()
    with contextlib.suppress(OSError):
        stored = file.read_bytes()
        if stored[:32] == hashlib.sha256(stored[32:]).digest():
            return stored[32:]
    code = build()
    with contextlib.suppress(OSError):
        COMPILED.mkdir(parents=True, exist_ok=True)
        file.write_bytes(hashlib.sha256(code).digest() + code)
    return code
