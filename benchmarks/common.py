"""What the benchmarks and the Python tests share: a scratch folder in which the real hone runs."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
HONE = os.environ.get("HONE", str(ROOT / "build/hone"))


class Workspace:
    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="hone-benchmark-")
        self.path = Path(self._folder.name)
        self.peak_mb = 0.0

    def share_cache(self) -> "Workspace":
        """Uses the compile cache that all tests share."""
        cache = Path(HONE).parent / "test-cache"
        cache.mkdir(exist_ok=True)
        (self.path / "runs").mkdir()
        (self.path / "runs/cache").symlink_to(cache)
        return self

    def configure(self, **settings: object) -> None:
        (self.path / "config.yaml").write_text(json.dumps(settings))

    def start(self, *arguments: str) -> "subprocess.Popen[bytes]":
        with (self.path / "out").open("wb") as out, (self.path / "log").open("wb") as log:
            return subprocess.Popen([HONE, *arguments], cwd=self.path, stdout=out, stderr=log)

    def hone(self, *arguments: str) -> Any:
        """Runs a command with --json, and notes the most memory that hone itself has held."""
        process = self.start(*arguments, "--json")
        while process.poll() is None:
            self.peak_mb = max(self.peak_mb, memory_mb(process.pid, "VmHWM"))
            time.sleep(0.05)
        if process.returncode != 0:
            sys.exit((self.path / "out").read_text() + (self.path / "log").read_text())
        return json.loads((self.path / "out").read_text())

    def last_words(self) -> str:
        """Of the last command."""
        return (self.path / "log").read_text().strip().rpartition("\n")[2]

    @contextmanager
    def serve(self) -> Iterator[str]:
        with subprocess.Popen(
            [HONE, "serve", "--port", "0"], cwd=self.path, stdout=subprocess.PIPE, text=True
        ) as server:
            assert server.stdout
            try:
                yield server.stdout.readline().strip()
            finally:
                server.terminate()


def memory_mb(pid: int, field: str) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith(field)), 0.0)
