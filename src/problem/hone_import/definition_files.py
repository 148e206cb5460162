"""Reads a definition.json and its workloads, as far as their form goes."""

import json
from typing import Any

from .refusal import Refusal

Json = dict[str, Any]


def read_json(text: str, file: str, line: int = 1) -> Json:
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise Refusal(f"{file}:{line + error.lineno - 1}: this is not JSON: {error.msg}") from None
    if not isinstance(value, dict):
        raise Refusal(f"{file}:{line}: expected a JSON object")
    return value


def require_length(value: Any, axis: str, place: str) -> None:
    if type(value) not in (int, float) or not 1 <= value < 2**31 or value % 1:
        raise Refusal(f"{place}: the axis {axis} needs a whole number from 1, and has {json.dumps(value)}")


def read_definition(text: str, file: str) -> Json:
    definition = read_json(text, file)
    for key, kind in {"name": str, "axes": dict, "inputs": dict, "outputs": dict, "reference": str}.items():
        if not isinstance(definition.get(key), kind):
            raise Refusal(f'{file} has no "{key}", so it is no definition of SOL-ExecBench or FlashInfer-Bench')
    for group, keys in {"axes": ["type"], "inputs": ["shape", "dtype"], "outputs": ["shape", "dtype"]}.items():
        for name, spec in definition[group].items():
            if not isinstance(spec, dict) or not spec.keys() >= set(keys):
                raise Refusal(f'{file}: {name} under "{group}" needs a {" and a ".join(keys)}')
            if spec.get("type") == "const":
                require_length(spec.get("value"), name, file)
            for axis in spec.get("shape") or []:
                if axis not in definition["axes"] and not str(axis).isdigit():
                    raise Refusal(f'{file}: the shape of {name} has {axis}, which is not under "axes"')
    return definition


def read_workloads(text: str, file: str, axes: Json) -> list[Json]:
    workloads = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        entry = read_json(line, file, number)
        workload = {"axes": {}, "inputs": {}} | entry.get("workload", entry)
        if 0 in workload["axes"].values():
            continue  # no kernel is judged on an empty tensor
        workloads.append(workload)
        for axis in (axis for axis, spec in axes.items() if spec["type"] == "var"):
            require_length(workload["axes"].get(axis), axis, f"{file}:{number}")
    return workloads
