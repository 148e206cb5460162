#include "measure/torch_reference.h"

#include <nlohmann/json.hpp>

#include "executor/arguments.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr const char* kReference =
#include "measure/torch_reference.py.inc"
    ;
constexpr const char* kBaseline =
#include "measure/torch_baseline.py.inc"
    ;
constexpr const char* kStress =
#include "measure/torch_stress.py.inc"
    ;

nlohmann::json describe(const Contract& contract, const Tensor& tensor, const Shape& shape) {
  return {{"name", tensor.name},        {"dtype", traits(tensor.element).torch},
          {"dims", tensor.dims},        {"scalar", tensor.is_scalar()},
          {"inout", tensor.is_inout()}, {"size", contract.sizes(tensor, shape)}};
}

}  // namespace

std::map<std::string, std::string> reference_modules(const TorchSource& source) {
  std::map<std::string, std::string> modules = source.modules;
  modules["hone_reference"] = kReference;
  modules["hone_stress"] = kStress;
  modules["hone_baseline"] = kBaseline;
  return modules;
}

std::string reference_request(const Contract& contract, const TorchSource& source, const Case& input) {
  nlohmann::json request;
  nlohmann::json& values = request["values"];
  values["family"] = unstressed(input).family;
  for (size_t i = 0; i < contract.dims.size(); ++i) values[contract.dims[i]] = input.shape.dims.at(i);
  for (size_t i = 0; i < input.parameters.size(); ++i) values[contract.parameters.at(i)] = input.parameters[i];
  for (const Tensor& tensor : contract.inputs) request["inputs"].push_back(describe(contract, tensor, input.shape));
  for (const Tensor& tensor : contract.outputs) {
    nlohmann::json output = describe(contract, tensor, input.shape);
    output["rtol"] = source.tolerance_of(tensor).rtol;
    output["atol"] = source.tolerance_of(tensor).atol;
    output["rms"] = source.tolerance_of(tensor).rms;
    request["outputs"].push_back(output);
  }
  return request.dump();
}

TorchReference::TorchReference(const Interpreter& interpreter, Contract contract, const TorchSource& source,
                               bool on_gpu)
    : contract_(std::move(contract)), source_(source), python_(interpreter, reference_modules(source), on_gpu) {
  Message requests;
  for (const Case& input : source.first_cases) requests.push_back(reference_request(contract_, source_, input));
  python_.call("hone_reference.serve_load", std::move(requests));
}

Message TorchReference::ask(const std::string& function, const Case& input, std::vector<std::string> values) {
  values.insert(values.begin(), reference_request(contract_, source_, input));
  return python_.call(function, std::move(values));
}

Residual TorchReference::residual_from(const Message& reply) const {
  return {contract_.residuals.at(0), from_text<double>(reply.at(0)).at(0), printable(reply.at(1))};
}

std::vector<std::string> TorchReference::generate(const Case& input, uint64_t seed) {
  return ask("hone_reference.serve_generate", input, {std::to_string(seed)});
}

std::vector<std::string> TorchReference::solve(const Shape& shape, std::vector<std::string> inputs) {
  return ask("hone_reference.serve_solve", {shape}, std::move(inputs));
}

Residual TorchReference::grade(const Shape& shape, std::vector<std::string> tensors) {
  return residual_from(ask("hone_reference.serve_grade", {shape}, std::move(tensors)));
}

std::vector<std::string> TorchReference::stress(const Case& input, uint64_t seed, const std::string& batch_dim) {
  return ask("hone_stress.serve_inputs", input, {std::to_string(seed), to_string(stress_of(input)), batch_dim});
}

Residual TorchReference::grade_stressed(std::vector<std::string> outputs) {
  return residual_from(python_.call("hone_stress.serve_grade", std::move(outputs)));
}

Micros TorchReference::time(const Case& input, size_t calls, bool compiled) {
  const Message reply = ask("hone_baseline.serve_time", input, {std::to_string(calls), compiled ? "compiled" : ""});
  return Micros(from_text<double>(reply.at(0)).at(0));
}

void TorchReference::reload() { python_.call("hone_reference.serve_reload", {}); }

}  // namespace hone
