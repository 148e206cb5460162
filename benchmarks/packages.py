"""A package as a user gets it: exported, built as a wheel, and installed outside the checkout."""

import subprocess
import sys
from pathlib import Path

from common import Workspace


def install_package(space: Workspace, name: str, problems: list[str], *flags: str) -> Path:
    """Returns the folder to import it from."""
    further = [word for problem in problems[1:] for word in ("--with", problem)]
    space.hone("export", "--package", name, "--problem", problems[0], *further, *flags)
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-index"]
    subprocess.run([*pip, "wheel", *offline, "--no-build-isolation", f"./{name}"], cwd=space.path, check=True)
    (wheel,) = space.path.glob(f"{name}-*-linux_x86_64.whl")
    subprocess.run(
        [*pip, "install", *offline, "--root-user-action=ignore", "--target", "site", wheel], cwd=space.path, check=True
    )
    return space.path / "site"
