#include "judge/torch_reference.h"

#include <nlohmann/json.hpp>

#include "device/arguments.h"

namespace hone {
namespace {

constexpr const char* kModule =
#include "judge/torch_reference.py.inc"
    ;

nlohmann::json describe(const Contract& contract, const std::vector<Tensor>& tensors, const Shape& shape) {
  nlohmann::json list = nlohmann::json::array();
  for (const Tensor& tensor : tensors) {
    list.push_back(
        {{"name", tensor.name}, {"dtype", traits(tensor.element).torch}, {"size", contract.sizes(tensor, shape)}});
  }
  return list;
}

}  // namespace

std::map<std::string, std::string> reference_modules(const TorchSource& source) {
  std::map<std::string, std::string> modules = source.modules;
  modules["hone_reference"] = kModule;
  return modules;
}

std::string reference_request(const Contract& contract, const TorchSource& source, const Case& input) {
  nlohmann::json values{{"family", input.family}};
  for (size_t i = 0; i < contract.dims.size(); ++i) values[contract.dims[i]] = input.shape.dims.at(i);
  for (size_t i = 0; i < input.parameters.size(); ++i) values[contract.parameters.at(i)] = input.parameters[i];
  return nlohmann::json{{"values", values},
                        {"inputs", describe(contract, contract.inputs, input.shape)},
                        {"outputs", describe(contract, contract.outputs, input.shape)},
                        {"rtol", source.rtol},
                        {"atol", source.atol}}
      .dump();
}

TorchReference::TorchReference(const Interpreter& interpreter, Contract contract, const TorchSource& source,
                               bool on_gpu)
    : contract_(std::move(contract)), source_(source), python_(interpreter, reference_modules(source), on_gpu) {
  python_.call("hone_reference.serve_load", {});
}

Message TorchReference::ask(const std::string& function, const Case& input, std::vector<std::string> values) {
  values.insert(values.begin(), reference_request(contract_, source_, input));
  return python_.call("hone_reference.serve_" + function, std::move(values));
}

std::vector<std::string> TorchReference::generate(const Case& input, uint64_t seed) {
  return ask("generate", input, {std::to_string(seed)});
}

std::vector<std::string> TorchReference::solve(const Shape& shape, std::vector<std::string> inputs) {
  return ask("solve", {shape}, std::move(inputs));
}

double TorchReference::share(const Shape& shape, std::vector<std::string> tensors) {
  return from_text<double>(ask("share", {shape}, std::move(tensors)).at(0)).at(0);
}

}  // namespace hone
