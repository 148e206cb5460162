"""What a packaged operator takes and gives. Sizes may be the symbolic ones of torch.compile."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from .arguments import Named
from .contract import Contract, Tensor


class Call(NamedTuple):
    inputs: Named
    dimensions: list[int]  # those that the caller names
    values: dict[str, int]  # of every dimension
    leading: tuple[int, ...]  # the sizes that make up the batch

    def tensors(self) -> Named:
        return [(tensor, x) for tensor, x in self.inputs if tensor.kind != "scalar"]


class Signature:
    """The inputs, then the dimensions that their sizes leave open. It returns the new outputs."""

    def __init__(self, contract: Contract) -> None:
        self.contract, self.inputs = contract, contract.given()
        self.outputs = [tensor for tensor in contract.tensors if tensor.kind == "new output"]
        inferred = [dim for dim, _, _ in contract.inferences]
        self.dimensions = [dim for dim in contract.dims if dim not in inferred]
        batch = contract.batch_dim
        uses = [(x, i) for x in contract.tensors for i, size in enumerate(x.dims) if batch in size.names()]
        always_leads = batch in inferred and all(i == 0 and x.dims[0].formula == batch for x, i in uses)
        self.batched = {x.name for x, _ in uses} if always_leads else set()

    def read(self, arguments: Sequence[Any]) -> Call:
        """Raises ValueError if they fit no shape."""
        inputs, dimensions = list(zip(self.inputs, arguments, strict=False)), list(arguments[len(self.inputs) :])
        sizes, dtypes, batches = [], [], []
        for tensor, x in inputs:
            size, dtype = ((), tensor.dtype) if tensor.kind == "scalar" else (tuple(x.shape), x.dtype)
            if tensor.name in self.batched and (rank := len(size) - len(tensor.dims) + 1) >= 0:
                batches.append((tensor.name, size[:rank]))
                size = (math.prod(size[:rank]), *size[rank:])
            sizes.append(size)
            dtypes.append(dtype)
        for name, batch in batches[1:]:
            if batch != batches[0][1]:
                raise ValueError(
                    f"{name} has a batch of {list(batch)}, and {batches[0][0]} one of {list(batches[0][1])}"
                )
        values = self.contract.read_shape(sizes, dtypes, dict(zip(self.dimensions, dimensions, strict=True)))
        return Call(inputs, dimensions, values, batches[0][1] if batches else ())

    def size(self, tensor: Tensor, call: Call) -> tuple[int, ...]:
        """As the caller has it."""
        size = tensor.size(call.values)
        return (*call.leading, *size[1:]) if tensor.name in self.batched else size

    def empty_outputs(self, call: Call) -> list[torch.Tensor]:
        like = call.tensors()[0][1]
        return [like.new_empty(self.size(tensor, call), dtype=tensor.dtype) for tensor in self.outputs]

    def parameters(self, names: list[str], real: str, integer: str) -> str:
        """For a schema, with these types for the scalars."""
        types = []
        for i, tensor in enumerate(self.inputs):
            if tensor.kind != "scalar":
                types.append(f"Tensor(a{i}!)" if tensor.kind == "inout" else "Tensor")
            else:
                types.append(
                    real if tensor.dtype.is_floating_point else "bool" if tensor.dtype == torch.bool else integer
                )
        types += [integer] * len(self.dimensions)
        return ", ".join(f"{kind} {name}" for kind, name in zip(types, names, strict=True))
