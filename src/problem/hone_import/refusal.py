"""Says why something cannot be imported, and where in the user's files."""

import contextlib
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path

import torch

LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), sysconfig.get_path("platlib"))
TORCH = str(Path(torch.__file__).parent)
LONGEST_CAUSE = 300


class Refusal(Exception):
    pass


def place_in(frames: Iterable[traceback.FrameSummary]) -> str:
    """The innermost line of the user's own, or else of a library other than PyTorch."""
    foreign = [frame for frame in frames if not frame.filename.startswith(("<", TORCH))]
    foreign = [frame for frame in foreign if "hone_import" not in frame.filename]
    foreign = [frame for frame in foreign if "-packages" in frame.filename or not frame.filename.startswith(LIBRARIES)]
    own = [frame for frame in foreign if "-packages" not in frame.filename] or foreign
    return f"{own[-1].filename}:{own[-1].lineno}" if own else ""


@contextlib.contextmanager
def explained(otherwise: str) -> Iterator[None]:
    """Turns whatever the user's code raises into a Refusal. `otherwise` is the place if none of it is running."""
    try:
        yield
    except SyntaxError as error:
        raise Refusal(f"{error.filename}:{error.lineno}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        if isinstance(error, Refusal) and not isinstance(error, Objection):
            raise
        cause = f"{type(error).__name__}: {error}".strip().splitlines()[0][:LONGEST_CAUSE]
        if isinstance(error, Refusal):
            cause = str(error)
        elif "DataDependent" in type(error).__name__ or "DynamicOutputShape" in type(error).__name__:
            cause = "a size or a branch depends on a tensor's values here, and a kernel's plan sees only sizes"
        raise Refusal(f"{place_in(traceback.extract_tb(error.__traceback__)) or otherwise}: {cause}") from None


class Objection(Refusal):
    """A Refusal that is raised while the user's code runs, and gets its place from explained()."""
