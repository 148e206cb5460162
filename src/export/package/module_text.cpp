#include "export/package/module_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "export/contract_text.h"
#include "export/drop_in_text.h"
#include "export/python_text.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr const char* kProblemsHead = R"("""Registers the operators."""

import json
import math
from fractions import Fraction
from pathlib import Path

import torch

from ._runtime.contract import Contract, Size, Tensor
from ._runtime.operators import Operator

PACKAGE = Path(__file__).parent
ABOUT = (PACKAGE / "about.json").read_text(encoding="utf-8")
OPERATORS: dict[str, Operator] = {}


def add(name: str, backward: str, contract: Contract) -> None:
    about = json.loads(ABOUT)["operators"][name]
    OPERATORS[name] = Operator(PACKAGE, name, contract, about, OPERATORS.get(backward))

)";

// A problem's names may be any of Python's built-in ones, so all that the functions use has a name of its own.
constexpr const char* kFunctionsHead =
    R"("""CUDA kernels that hone has judged, as operators of PyTorch. about() says what they are."""

from __future__ import annotations

import json as _json
from builtins import getattr as _getattr

import torch
from torch import is_grad_enabled as _is_grad_enabled
from torch.autograd import forward_ad as _forward_ad
from torch.autograd.graph import increment_version as _increment_version
from torch.compiler import is_compiling as _is_compiling

from . import _problems
from ._runtime.drop_in import ModuleKernels as _ModuleKernels
from ._runtime.drop_in import patch_modules as _patch_modules
from ._runtime.operators import as_tensor as _as_tensor

__all__ = {}


def about():
    """For each operator: its kernels, the card and the range of shapes that they were judged on, and their times."""
    return _json.loads(_problems.ABOUT)
)";

constexpr const char* kFunction = R"(

_operator_{name} = _problems.OPERATORS["{name}"]
_op_{name}, _launch_{name}, _number_{name} = _operator_{name}.op, _operator_{name}.launch, _operator_{name}.number


def {name}({parameters}):
    {doc}
    if not _is_compiling():
        if _forward_ad._current_level >= 0:
            return _operator_{name}.with_tangents({arguments})
        if not (_is_grad_enabled() and ({needs_gradient})):
            _has_run{unpacked} = _launch_{name}(_number_{name}, {arguments})
            if _has_run:
{versions}                return {results}
    return _op_{name}({converted})
)";

std::vector<std::string> given_names(const Contract& contract) {
  std::vector<std::string> names;
  std::ranges::transform(contract.inputs, std::back_inserter(names), &Tensor::name);
  std::ranges::copy(contract.arguments(), std::back_inserter(names));
  return names;
}

std::vector<std::string> result_names(const Contract& contract) {
  std::vector<std::string> names;
  for (const Tensor& output : contract.outputs) {
    if (!output.is_inout()) names.push_back(python_name(output.name));
  }
  return names;
}

std::string function_text(const Problem& problem) {
  const Contract& contract = problem.contract;
  std::vector<std::string> parameters, converted, needs_gradient;
  for (const std::string& given : given_names(contract)) {
    const std::string name = python_name(given), type = python_type(contract, given);
    parameters.push_back(name + ": " + type);
    converted.push_back(type == "float" ? "_as_tensor(" + name + ")" : name);
    if (type != "int" && type != "bool")
      needs_gradient.push_back(fmt::format(R"(_getattr({}, "requires_grad", False))", name));
  }
  std::string versions;
  for (const Tensor& input : contract.inputs)
    versions +=
        input.is_inout() ? fmt::format("                _increment_version({})\n", python_name(input.name)) : "";
  const std::string results = join(result_names(contract), ", ");
  return fmt::format(
      kFunction, fmt::arg("name", importable_name(problem.name)), fmt::arg("parameters", join(parameters, ", ")),
      fmt::arg("doc", python_string(call_line(problem) + ": " + problem.title)),
      fmt::arg("arguments", join(parameter_names(contract), ", ")),
      fmt::arg("needs_gradient", join(needs_gradient, " or ")),
      fmt::arg("unpacked", results.empty() ? "" : ", " + results), fmt::arg("versions", versions),
      fmt::arg("results", results.empty() ? "None" : results), fmt::arg("converted", join(converted, ", ")));
}

}  // namespace

std::vector<std::string> parameter_names(const Contract& contract) {
  std::vector<std::string> names = given_names(contract);
  std::ranges::transform(names, names.begin(), python_name);
  return names;
}

std::string call_line(const Problem& problem) {
  const std::string results = join(result_names(problem.contract), ", ");
  return fmt::format("{}({}) -> {}", importable_name(problem.name), join(parameter_names(problem.contract), ", "),
                     results.empty() ? "None" : results);
}

std::string problems_text(const std::vector<PackagedOperator>& operators) {
  std::string text = kProblemsHead;
  for (const PackagedOperator& each : operators) {
    text += fmt::format("\nadd({}, {}, {})\n", python_string(importable_name(each.problem.name)),
                        python_string(each.backward.empty() ? "" : importable_name(each.backward)),
                        trim(contract_text(each.problem)));
  }
  return text;
}

std::string functions_text(const std::vector<PackagedOperator>& operators) {
  std::vector<std::string> names{"about"};
  std::string functions, modules;
  for (const PackagedOperator& each : operators) {
    names.push_back(importable_name(each.problem.name));
    functions += function_text(each.problem);
    if (each.problem.module.name.empty()) continue;
    const std::string own = "_operator_" + names.back();
    modules += "    _" +
               module_kernels_text(each.problem, !each.backward.empty(), own + ".shape_with_kernel",
                                   own + ".reference.function", names.back()) +
               ",\n";
  }
  if (!modules.empty()) {
    names.emplace_back("patch");
    functions += "\n\n_MODULES = [\n" + modules + "]\n" + patch_text("_");
  }
  return fmt::format(kFunctionsHead, python_list(names)) + functions;
}

}  // namespace hone
