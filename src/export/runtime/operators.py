"""A problem as an operator of PyTorch's.

`op` is the operator proper, and takes any call. `launch` is a second one, in C++, which takes only calls that need
nothing else and says whether it has run. A package's function tries that first, since no Python runs inside it.
"""

import contextlib
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from .arguments import checked_scalar, common_device, separate, write_back
from .contract import Contract
from .cuda import Unfit
from .gradients import Gradients
from .kernels import Kernels
from .native import add_operator
from .reference import Reference
from .signature import Call, Signature

# What must see `op` and not `launch`: other devices, modes and subclasses, tracers, torch.func, and lazy negation.
OBSERVERS = "CompositeExplicitAutograd Python PreDispatch Functionalize Tracer FuncTorchDynamicLayerFrontMode Negative"


def as_result(outputs: Sequence[torch.Tensor]) -> Any:
    return tuple(outputs) if len(outputs) > 1 else outputs[0] if outputs else None


def as_tensor(number: Any) -> torch.Tensor:
    """torch.compile would compile anew for each value of a float that an operator takes, but not of a factor."""
    return torch.ones((), dtype=torch.float64, device="cpu") * number


def read_only_address(x: torch.Tensor) -> int:
    """data_ptr() counts as a write, and would copy a tensor that is only copied on write."""
    return int(torch._C._data_address(x) + x.storage_offset() * x.element_size())


class Operator:
    def __init__(
        self, package: Path, name: str, contract: Contract, about: dict[str, Any], backward: "Operator | None"
    ) -> None:
        space, folder = about["namespace"], package / "operators" / name
        self.label, self.signature = f"{space}.{name}", Signature(contract)
        self.kernels = Kernels(folder, contract, about)
        defaults = about["reference"]
        self.reference = Reference(folder / "reference", self.signature, defaults) if defaults else None
        self.written = [i for i, tensor in enumerate(self.signature.inputs) if tensor.is_written()]
        self.has_warned = False

        signature, results = self.signature, ["Tensor"] * len(self.signature.outputs)
        self.library = library = torch.library.Library(space, "FRAGMENT")
        parameters = signature.parameters(about["parameters"], "Tensor", "SymInt")
        library.define(f"{name}({parameters}) -> ({', '.join(results)})", tags=(torch.Tag.pt2_compliant_tag,))
        library.impl(name, self.run, "CompositeExplicitAutograd")
        self.op = getattr(getattr(torch.ops, space), name).default
        torch.library.register_fake(self.op, self.describe, lib=library)
        if not self.written:
            gradients = Gradients(self, backward)
            torch.library.register_autograd(self.op, gradients.compute, setup_context=gradients.save, lib=library)

        quick, parameters = f"_launch_{name}", signature.parameters(about["parameters"], "float", "int")
        library.define(f"{quick}(int _number, {parameters}) -> ({', '.join(['bool', *results])})")
        library.impl(quick, torch.library.fallthrough_kernel, "Autograd")
        for key in OBSERVERS.split():
            library.impl(quick, lambda *_: (False, *[None] * len(results)) if results else False, key)
        self.launch = getattr(getattr(torch.ops, space), quick).default
        slots: list[tuple[str, torch.dtype]] = [(tensor.kind, tensor.dtype) for tensor in signature.inputs]
        slots += [("dimension", torch.int64)] * len(signature.dimensions)
        self.number = add_operator(space, quick, slots + [(tensor.kind, tensor.dtype) for tensor in signature.outputs])

    def refuse_gradient(self, arguments: Sequence[Any]) -> None:
        if not self.written or not torch.is_grad_enabled():
            return
        for tensor, x in zip(self.signature.inputs, arguments, strict=False):
            if getattr(x, "requires_grad", False):
                raise RuntimeError(
                    f"{self.label} writes in place and has no gradient, but {tensor.name} requires one; call it under "
                    "torch.no_grad()"
                )

    def read(self, arguments: Sequence[Any]) -> Call:
        call = self.signature.read(arguments)
        common_device(call.tensors())
        return call

    def try_launch(self, arguments: Sequence[Any]) -> list[torch.Tensor] | None:
        result = self.launch(self.number, *arguments)
        has_run, *outputs = result if self.signature.outputs else (result,)
        return outputs if has_run else None

    def describe(self, *arguments: Any) -> Any:
        self.refuse_gradient(arguments)
        return as_result(self.signature.empty_outputs(self.read(arguments)))

    def run(self, *arguments: Any) -> Any:
        self.refuse_gradient(arguments)
        if (outputs := self.try_launch(arguments)) is None:
            outputs = self.run_anyhow(self.read(arguments))
        if self.written:
            torch.autograd.graph.increment_version([arguments[i] for i in self.written])
        return as_result(outputs)

    def run_anyhow(self, call: Call) -> list[torch.Tensor]:
        named = [(tensor, checked_scalar(tensor, x) if tensor.kind == "scalar" else x) for tensor, x in call.inputs]
        call, device = call._replace(inputs=named), call.tensors()[0][1].device
        if all(0 in x.size(call.values) for x in self.signature.contract.tensors if not x.is_input()):
            return self.signature.empty_outputs(call)
        try:
            if device.type != "cuda":
                raise Unfit(f"its tensors are on {device}, and not on a CUDA device")
            if objection := self.kernels.objection(call.values):
                raise Unfit(objection)
            return self.run_kernels(call, device)
        except Unfit as reason:
            why = str(reason)
        return self.run_reference(call, why, is_expected=device.type != "cuda")

    def run_kernels(self, call: Call, device: torch.device) -> list[torch.Tensor]:
        usable = separate(call.inputs, read_only_address)
        arguments = [*usable, *call.dimensions]
        if (outputs := self.try_launch(arguments)) is None:
            scratch_bytes = self.learn(call, device)
            if (outputs := self.try_launch(arguments)) is None:
                # This raises PyTorch's own error if memory is what the launch lacks.
                _ = self.signature.empty_outputs(call), torch.empty(scratch_bytes, dtype=torch.uint8, device=device)
                raise RuntimeError(f"{self.label} could not launch its kernels")
        write_back(call.inputs, usable)
        return outputs

    def learn(self, call: Call, device: torch.device) -> int:
        given = [tuple(x.shape) for _, x in call.tensors()]
        key = [device.index, *(word for size in given for word in (len(size), *size)), *call.dimensions]
        sizes: list[Sequence[int]] = [*given, *(self.signature.size(tensor, call) for tensor in self.signature.outputs)]
        try:
            return self.kernels.teach(self.number, key, call.values, sizes)
        except RuntimeError:  # code and plans need memory that PyTorch's cache may be holding
            torch.cuda.empty_cache()
            return self.kernels.teach(self.number, key, call.values, sizes)

    def shape_with_kernel(self, arguments: Sequence[Any]) -> dict[str, int] | None:
        """Nothing if a call would not reach a kernel."""
        with contextlib.suppress(ValueError, Unfit):
            call = self.read(arguments)
            device = call.tensors()[0][1].device
            has_own_ranks = all(x.dim() == len(tensor.dims) for tensor, x in call.tensors())  # a module may mind them
            if device.type == "cuda" and has_own_ranks and not self.kernels.objection(call.values):
                self.learn(call, device)
                return call.values
        return None

    def run_reference(self, call: Call, reason: str, is_expected: bool) -> list[torch.Tensor]:
        if not self.reference:
            raise ValueError(f"{self.label} cannot take this call: {reason}")
        if not is_expected and not self.has_warned:
            self.has_warned = True
            warnings.warn(f"{self.label} runs its PyTorch reference, since {reason}", stacklevel=2)
        with torch.inference_mode(False):  # gives autograd back, which a reference may use
            inputs = [x.detach() if tensor.kind != "scalar" else x for tensor, x in call.inputs]
            results = [x.detach() for x in self.reference(call, inputs)]
        count = len(self.signature.outputs)
        for i, result in zip(self.written, results[count:], strict=True):
            call.inputs[i][1].copy_(result)
        return results[:count]

    def with_tangents(self, *arguments: Any) -> Any:
        """PyTorch would drop the tangents of forward-mode differentiation at an operator, without a word."""
        if not self.reference or self.written:
            raise RuntimeError(f"{self.label} has no forward-mode derivative")
        return as_result(self.reference(self.read(arguments), list(arguments[: len(self.signature.inputs)])))
