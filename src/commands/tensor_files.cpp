#include "commands/tensor_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "support/error.h"
#include "support/npy.h"
#include "support/safetensors.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr size_t kFileLimit = 8192 * kMiB;

struct GivenTensor {
  std::string file;
  std::vector<int64_t> dims;
  std::string data;
};

std::string safetensors_type(Element element) {
  std::string name(traits(element).name);
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  return element == Element::f8 ? "F8_E4M3" : name;
}

GivenTensor from_npy(std::string_view bytes, const Tensor& tensor, const std::string& file) {
  NpyArray array = parse_npy(bytes, file);
  const ElementTraits& wanted = traits(tensor.element);
  if (wanted.numpy.empty())
    throw UsageError("{}: {} is {}, which .npy files cannot hold; give a .safetensors file", file, tensor.name,
                     wanted.torch);
  if (array.dtype == wanted.numpy) return {file, array.dims, std::move(array.data)};
  const auto* found = std::ranges::find(kElements, array.dtype, &ElementTraits::numpy);
  throw UsageError("{}: it holds {}, and {} is {}; save it after .astype(\"{}\")", file,
                   found != kElements.end() ? found->torch : array.dtype, tensor.name, wanted.torch, wanted.torch);
}

// By its name, unless the file is for this input alone and holds nothing else.
GivenTensor from_safetensors(std::map<std::string, Safetensor>& held, const Tensor& tensor, const std::string& file,
                             bool alone) {
  const auto found = alone && held.size() == 1 ? held.begin() : held.find(tensor.name);
  if (found == held.end()) {
    std::vector<std::string> names;
    for (const auto& [name, other] : held) names.push_back(name);
    throw UsageError("{}: it has no tensor named {}, only: {}", file, tensor.name, clip(join(names, ", "), 200));
  }
  Safetensor& given = found->second;
  if (given.dtype != safetensors_type(tensor.element)) {
    throw UsageError("{}: it holds {}, and {} is {}; save it after .to(torch.{})", file, clip(given.dtype, 20),
                     tensor.name, safetensors_type(tensor.element), traits(tensor.element).torch);
  }
  return {file, given.dims, std::move(given.data)};
}

bool is_safetensors(const std::string& file) { return lowercase(file).ends_with(".safetensors"); }

std::vector<GivenTensor> read_tensors(const Problem& problem, const std::vector<std::string>& files) {
  const std::vector<Tensor>& inputs = problem.contract.inputs;
  const bool one_each = files.size() == inputs.size();
  if (!one_each && (files.size() != 1 || !is_safetensors(files[0]))) {
    throw UsageError("{} takes {} input file(s), or one .safetensors file with all of them, and got {}", problem.name,
                     inputs.size(), files.size());
  }
  std::vector<GivenTensor> given;
  for (const std::string& file : files) {
    const std::string bytes = read_bytes(file, kFileLimit);
    if (!is_safetensors(file)) {
      given.push_back(from_npy(bytes, inputs[given.size()], file));
      continue;
    }
    std::map<std::string, Safetensor> held = parse_safetensors(bytes, file);
    for (size_t left = one_each ? 1 : inputs.size(); left > 0; --left)
      given.push_back(from_safetensors(held, inputs[given.size()], file, one_each));
  }
  return given;
}

bool leads_with_batch(const Problem& problem, const Tensor& tensor) {
  return !tensor.dims.empty() && tensor.dims.front() == problem.batch_dim;
}

std::vector<int64_t> sizes_in_file(const Problem& problem, const Tensor& tensor, const TensorFiles& inputs) {
  std::vector<int64_t> sizes = problem.contract.sizes(tensor, inputs.shape);
  if (inputs.unbatched && leads_with_batch(problem, tensor)) sizes.erase(sizes.begin());
  return sizes;
}

}  // namespace

TensorFiles read_inputs(const Problem& problem, const std::vector<std::string>& files) {
  const Contract& contract = problem.contract;
  std::vector<GivenTensor> given = read_tensors(problem, files);
  const auto misshapen = [&](size_t i) {
    const Tensor& tensor = contract.inputs[i];
    return UsageError("{}: its shape is ({}), and {} must be ({})", given[i].file, fmt::join(given[i].dims, ", "),
                      tensor.name, join(tensor.dims, ", "));
  };
  TensorFiles result{.safetensors = std::ranges::any_of(files, is_safetensors)};
  std::vector<std::vector<int64_t>> sizes;
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i].data.empty()) throw UsageError("{}: the array is empty", given[i].file);
    std::vector<int64_t>& dims = sizes.emplace_back(given[i].dims);
    if (leads_with_batch(problem, contract.inputs[i]) && dims.size() + 1 == contract.inputs[i].dims.size()) {
      dims.insert(dims.begin(), 1);
      result.unbatched = true;
    }
    if (dims.size() != contract.inputs[i].dims.size()) throw misshapen(i);
  }
  try {
    result.shape = contract.shape_of(sizes);
  } catch (const UsageError& error) {
    throw UsageError("{}: {}", join(files, ", "), error.what());
  }
  if (const std::string objection = contract.objection(result.shape); !objection.empty())
    throw UsageError("{}: {}", join(files, ", "), objection);
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i].dims != sizes_in_file(problem, contract.inputs[i], result)) throw misshapen(i);
    if (given[i].data.size() != contract.bytes(contract.inputs[i], result.shape))
      throw UsageError("{}: its data does not fill its shape", given[i].file);
    result.tensors.push_back(std::move(given[i].data));
  }
  return result;
}

std::vector<fs::path> output_paths(const Problem& problem, const TensorFiles& inputs, const fs::path& folder) {
  std::vector<fs::path> paths;
  for (const Tensor& tensor : problem.contract.outputs) {
    paths.push_back(folder / (tensor.name +
                              (inputs.safetensors || traits(tensor.element).numpy.empty() ? ".safetensors" : ".npy")));
  }
  return paths;
}

bool is_written_output(const std::string& head) {
  return has_own_npy_header(head) || contains(head.substr(0, 512), kSafetensorsMark);
}

void write_outputs(const Problem& problem, const TensorFiles& inputs, const std::vector<std::string>& outputs,
                   const std::vector<fs::path>& paths) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& tensor = problem.contract.outputs[i];
    const std::vector<int64_t> sizes = sizes_in_file(problem, tensor, inputs);
    write_file(paths[i], is_safetensors(paths[i])
                             ? format_safetensors(tensor.name, {safetensors_type(tensor.element), sizes, outputs[i]})
                             : format_npy({std::string(traits(tensor.element).numpy), sizes, outputs[i]}));
  }
}

}  // namespace hone
