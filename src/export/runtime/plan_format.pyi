# This module has no source: the exporter translates it from kernels/include/hone/plan_format.cuh.
from typing import Any

def __getattr__(name: str) -> Any: ...
