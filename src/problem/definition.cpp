#include "problem/definition.h"

#include <algorithm>
#include <chrono>
#include <set>

#include "core/device_info.h"
#include "problem/io_header.h"
#include "support/text.h"

namespace hone {
namespace {

std::string identifier(const Yaml& place, const std::string& name) {
  if (!is_identifier(name))
    throw place.error(fmt::format(R"("{}" becomes a C++ name; use letters, digits and _)", name));
  return name;
}

std::vector<std::string> identifiers(const Yaml& yaml) {
  std::vector<std::string> names;
  for (const Yaml& item : yaml.items()) names.push_back(identifier(item, item.text()));
  if (names.empty()) throw yaml.error("this list needs at least one name");
  return names;
}

Formula read_formula(const Yaml& yaml, const Contract& contract) {
  Formula formula = yaml.text();
  try {
    static_cast<void>(contract.evaluate(formula, {std::vector<int64_t>(contract.dims.size(), 1)}));
  } catch (const UsageError& error) {
    throw yaml.error(error.what());
  }
  return formula;
}

Tensor read_tensor(const std::string& name, const Yaml& spec, const Contract& contract, bool is_input) {
  spec.allow_keys({"type", "dims", "role"});
  Tensor tensor{identifier(spec, name)};
  if (const Yaml role = spec["role"]) {
    if (!is_input) throw role.error("only an input has a role; list a tensor that is written in place there");
    tensor.role = role.choice({"scalar", "inout"}) == "scalar" ? Tensor::Role::scalar : Tensor::Role::inout;
  }
  std::vector<std::string> types{"f32", "f64", "i32", "i64", "bool"};
  if (!tensor.is_scalar()) {
    types.clear();
    for (size_t i = 1; i < kElements.size(); ++i) types.emplace_back(kElements.at(i).name);
  }
  const std::string type = spec.required("type").choice(types);
  tensor.element = static_cast<Element>(std::ranges::find(kElements, type, &ElementTraits::name) - kElements.begin());
  const Yaml dims = tensor.is_scalar() ? spec["dims"] : spec.required("dims");
  for (const Yaml& dim : dims.items()) tensor.dims.push_back(read_formula(dim, contract));
  if (tensor.is_scalar() && !tensor.dims.empty()) throw dims.error("a scalar has no dims");
  return tensor;
}

void read_tensors(const Yaml& yaml, Contract& contract) {
  for (const auto& [name, spec] : yaml.required("inputs").entries())
    contract.inputs.push_back(read_tensor(name, spec, contract, true));
  if (std::ranges::all_of(contract.inputs, &Tensor::is_scalar))
    throw yaml["inputs"].error("this needs at least one tensor");
  const bool writes_in_place = std::ranges::any_of(contract.inputs, &Tensor::is_inout);
  for (const auto& [name, spec] : (writes_in_place ? yaml["outputs"] : yaml.required("outputs")).entries())
    contract.outputs.push_back(read_tensor(name, spec, contract, false));
  std::ranges::copy_if(contract.inputs, std::back_inserter(contract.outputs), &Tensor::is_inout);
  if (contract.outputs.empty()) throw yaml["outputs"].error("this needs at least one tensor");
}

std::vector<std::string> tensor_names(const std::vector<Tensor>& tensors) {
  std::vector<std::string> names;
  std::ranges::transform(tensors, std::back_inserter(names), &Tensor::name);
  return names;
}

std::vector<std::string> read_choices(const Yaml& yaml, const std::vector<std::string>& known) {
  std::vector<std::string> chosen;
  for (const Yaml& item : yaml.items()) {
    if (std::ranges::count(chosen, item.text()) > 0) throw item.error(item.text() + " is listed twice");
    chosen.push_back(item.choice(known));
  }
  if (chosen.empty()) throw yaml.error("this list needs at least one name");
  return chosen;
}

Convention read_convention(const Yaml& yaml, const Contract& contract) {
  yaml.allow_keys({"takes", "returns", "places"});
  std::vector<std::string> inputs = tensor_names(contract.inputs);
  std::ranges::copy(contract.arguments(), std::back_inserter(inputs));
  const std::vector<std::string> outputs = tensor_names(contract.outputs);
  std::vector<std::string> tensors = inputs, fresh;
  for (const Tensor& output : contract.outputs) {
    if (!output.is_inout()) tensors.push_back(fresh.emplace_back(output.name));
  }
  Convention call{yaml["takes"] ? read_choices(yaml["takes"], tensors) : inputs,
                  yaml["returns"] ? read_choices(yaml["returns"], outputs) : fresh};
  yaml["places"].allow_keys(call.takes);
  for (const std::string& name : yaml["places"] ? call.takes : std::vector<std::string>()) {
    std::vector<std::string> keys;
    for (const Yaml& key : yaml["places"].required(name).items()) {
      if (!key.is_scalar()) throw key.error("a place is a list of indices and keys");
      keys.push_back(key.json());
    }
    call.places[name] = "[" + join(keys, ",") + "]";
  }
  for (const std::string& name : tensors) {
    const bool is_returned = std::ranges::count(call.returns, name) > 0 && std::ranges::count(fresh, name) > 0;
    if (std::ranges::count(call.takes, name) > 0 || is_returned) continue;
    throw yaml.error(fmt::format("custom_kernel neither takes nor returns {}; list every tensor", name));
  }
  return call;
}

void read_contract(const Yaml& yaml, Problem& problem) {
  Contract& contract = problem.contract;
  contract.dims = identifiers(yaml.required("shape"));
  read_tensors(yaml, contract);
  contract.families = yaml["families"] ? identifiers(yaml["families"]) : std::vector<std::string>{"normal"};
  contract.accuracies = yaml["accuracy"] ? identifiers(yaml["accuracy"]) : std::vector<std::string>{"standard"};
  if (const Yaml tiers = yaml["deterministic"]) contract.deterministic = read_choices(tiers, contract.accuracies);
  const Yaml own_data = yaml["own_data_accuracy"];
  problem.own_data_accuracy = own_data ? own_data.choice(contract.accuracies) : contract.accuracies.front();
  contract.residuals = problem.torch ? std::vector<std::string>{"tolerance"} : yaml.required("residuals").texts();
  if (contract.residuals.empty() || contract.residuals.size() > kMostResiduals)
    throw yaml["residuals"].error(fmt::format("a checker reports from 1 to {} residuals", kMostResiduals));
  contract.lossy = yaml["lossy"] && yaml["lossy"].boolean();
  yaml["choices"].allow_keys(contract.dims);
  for (const auto& [name, values] : yaml["choices"].entries()) {
    for (const Yaml& value : values.items()) contract.choices[name].push_back(value.integer(0, INT32_MAX));
  }
  yaml["least"].allow_keys(contract.dims);
  for (const auto& [name, value] : yaml["least"].entries()) {
    if (contract.choices.contains(name)) throw value.error(name + " has choices already");
    contract.least[name] = value.integer(1, INT32_MAX);
  }
  contract.flops = yaml["flops"] ? read_formula(yaml["flops"], contract) : "0";
  for (const auto& [name, value] : yaml["parameters"].entries()) {
    contract.parameters.push_back(identifier(value, name));
    problem.default_parameters.push_back(value.number(-1e12));
  }
  if (yaml["batch"]) problem.batch_dim = yaml["batch"].choice(contract.dims);

  // They all become fields of the same structs.
  std::set<std::string> taken{"accuracy", "family", "read", "residuals", "seed"};
  std::vector<std::string> outputs;
  std::ranges::transform(contract.outputs, std::back_inserter(outputs), name_for_checker);
  for (const auto& names : {contract.dims, contract.parameters, tensor_names(contract.inputs), outputs}) {
    for (const std::string& name : names) {
      if (!taken.insert(name).second) throw yaml.error(fmt::format(R"(the name "{}" is taken; choose another)", name));
    }
  }
}

void read_stresses(const Yaml& yaml, Problem& problem) {
  const std::vector<std::string> known = names_of(every_stress());
  std::vector<std::string> chosen = yaml["stresses"] ? std::vector<std::string>() : known;
  for (const Yaml& item : yaml["stresses"].items()) chosen.push_back(item.choice(known));
  std::ranges::copy_if(every_stress(), std::back_inserter(problem.stresses),
                       [&](Stress stress) { return std::ranges::count(chosen, to_string(stress)) > 0; });
  problem.propagates_nan = yaml["propagates_nan"] && yaml["propagates_nan"].boolean();
}

Reference read_reference(const Yaml& yaml) {
  yaml.allow_keys({"name", "device", "us"});
  Reference reference{yaml.required("name").text(), yaml.required("device").text()};
  for (const auto& [name, time] : yaml.required("us").entries()) {
    const std::optional<Shape> shape = parse_shape(name);
    if (!shape) throw time.error("expected a shape, such as 640x512, before the time");
    reference.times[*shape] = Micros(time.number(0));
  }
  return reference;
}

std::string read_date(const Yaml& yaml) {
  std::string text = yaml.text();
  const auto number = [&](size_t start, size_t length) {
    return static_cast<int>(parse_integer(text.substr(start, length)).value_or(0));
  };
  if (text.size() != 10 || text[4] != '-' || text[7] != '-' || number(0, 4) < 1 ||
      !(std::chrono::year(number(0, 4)) / number(5, 2) / number(8, 2)).ok()) {
    throw yaml.error("expected a date, such as 2026-06-30");
  }
  return text;
}

Board read_board(const Yaml& yaml, const Convention& call) {
  yaml.allow_keys({"name", "gpus", "closes", "returns"});
  return {yaml.required("name").text(), read_choices(yaml.required("gpus"), board_card_names()),
          yaml["closes"] ? read_date(yaml["closes"]) : "",
          yaml["returns"] ? read_choices(yaml["returns"], call.returns) : std::vector<std::string>()};
}

std::vector<Case> read_cases(const Yaml& yaml, const Problem& problem) {
  std::vector<Case> cases;
  for (const Yaml& item : yaml.items()) {
    const std::string text = item.text();
    std::vector<Case> named;
    try {
      named = parse_cases(problem, text);
    } catch (const UsageError& error) {
      throw item.error(error.what());
    }
    const bool names_family = contains(trim(text), " ");
    if (names_family && std::ranges::count(cases, named.front()) > 0) throw item.error("this case is listed twice");
    std::ranges::copy(named, std::back_inserter(cases));
  }
  return cases;
}

}  // namespace

Shape read_shape(const Yaml& place, const std::string& text, const Contract& contract) {
  Shape shape = parse_shape(text).value_or(Shape());
  const std::string objection = contract.objection(shape);
  if (!objection.empty()) throw place.error(fmt::format(R"("{}" is not a shape: {})", text, objection));
  return shape;
}

void read_definition(const Yaml& yaml, Problem& problem) {
  problem.io = identifier(yaml["io"], yaml.required("io").text());
  read_contract(yaml, problem);
  read_stresses(yaml, problem);
  problem.call = read_convention(yaml["call"], problem.contract);
  if (yaml["backward"]) problem.backward = yaml["backward"].text();
  for (const Yaml& item : yaml["references"].items()) problem.references.push_back(read_reference(item));
  if (yaml["board"]) problem.board = read_board(yaml["board"], problem.call);
  problem.benchmarks = read_cases(yaml.required("benchmarks"), problem);
  problem.emulated = read_cases(yaml.required("emulated"), problem);
  if (problem.benchmarks.empty() || problem.emulated.empty())
    throw yaml.error("benchmarks and emulated each need a case");
  problem.small = read_cases(yaml["small"], problem);
  problem.tests = read_cases(yaml["tests"], problem);
}

}  // namespace hone
