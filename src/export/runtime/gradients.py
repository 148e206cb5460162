"""The backward pass of a packaged operator: another operator, or else the derivative of the reference."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch

if TYPE_CHECKING:
    from .operators import Operator


class Gradients:
    def __init__(self, forward: "Operator", backward: "Operator | None") -> None:
        self.forward, self.backward = forward, backward
        self.inputs = [tensor.name for tensor in forward.signature.inputs]
        self.outputs = [tensor.name for tensor in forward.signature.outputs]

    def save(self, ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        ctx.call = self.forward.signature.read(inputs)._replace(inputs=[])
        known = dict(zip(self.inputs, inputs, strict=False))
        if self.backward:
            known |= zip(self.outputs, output if isinstance(output, tuple) else (output,), strict=True)
            known = {x.name: known[x.name] for x in self.backward.signature.inputs if x.name in known}
        ctx.numbers = {name: x for name, x in known.items() if not isinstance(x, torch.Tensor)}
        ctx.names = [name for name in known if name not in ctx.numbers]
        ctx.save_for_backward(*(known[name] for name in ctx.names))

    def compute(self, ctx: Any, *grads: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        saved = ctx.numbers | dict(zip(ctx.names, ctx.saved_tensors, strict=True))
        wanted = [name for name, needed in zip(self.inputs, ctx.needs_input_grad, strict=False) if needed]
        found = self.by_operator(ctx, saved, grads) if self.backward else self.by_reference(ctx, saved, wanted, grads)
        for name in wanted:
            if name not in found:
                raise RuntimeError(
                    f"{self.forward.label} has no gradient for {name}: its problem needs a problem.py, or a "
                    f"`backward` problem with the output grad_{name}"
                )
        return tuple(found[name] if name in wanted else None for name in self.inputs) + (None,) * len(
            ctx.call.dimensions
        )

    def by_operator(self, ctx: Any, saved: dict[str, Any], grads: Sequence[torch.Tensor]) -> dict[str, Any]:
        assert self.backward
        signature = self.backward.signature
        known = saved | {f"grad_{name}": grad for name, grad in zip(self.outputs, grads, strict=True)}
        arguments = [known[x.name] for x in signature.inputs] + [ctx.call.values[dim] for dim in signature.dimensions]
        result = self.backward.op(*arguments)
        pairs = zip(signature.outputs, result if isinstance(result, tuple) else (result,), strict=True)
        return {tensor.name.removeprefix("grad_"): x for tensor, x in pairs}

    def by_reference(
        self, ctx: Any, saved: dict[str, Any], wanted: list[str], grads: Sequence[torch.Tensor]
    ) -> dict[str, Any]:
        if not self.forward.reference:
            return {}
        goes_on = torch.is_grad_enabled()  # to a second derivative
        with torch.enable_grad():
            # A view of its own, since one tensor may be given twice.
            saved |= {name: saved[name].view_as(saved[name]) for name in wanted}
            inputs = [saved[name] for name in self.inputs]
            call = ctx.call._replace(inputs=list(zip(self.forward.signature.inputs, inputs, strict=True)))
            results = zip(self.forward.reference(call, inputs), grads, strict=True)
            pairs = [(x, grad) for x, grad in results if x.requires_grad]
        if not pairs:
            return dict.fromkeys(wanted)
        outputs, seeds = zip(*pairs, strict=True)
        found = torch.autograd.grad(outputs, [saved[x] for x in wanted], seeds, create_graph=goes_on, allow_unused=True)
        return dict(zip(wanted, found, strict=True))
