"""Makes problems of what users have: a function or a module, a benchmark's definition, or a running program.

trace.py and drop_in.py also go into exports, and so import none of the others.
"""

import torch


def require_tracing() -> list[bytes]:
    if torch.__version__ < "2.10":
        raise RuntimeError(f"this needs PyTorch 2.10 or later, and has {torch.__version__}; see HONE_PYTHON")
    return []
