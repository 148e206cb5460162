#include "cli/tensor_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "support/error.h"
#include "support/npy.h"
#include "support/text.h"

namespace hone::cli {
namespace {

constexpr size_t kFileLimit = 8192 * kMiB;

void require_type(const NpyArray& array, const Tensor& tensor, const std::string& file) {
  const ElementTraits& wanted = traits(tensor.element);
  if (wanted.numpy.empty()) throw UsageError("{} is {}, which .npy files cannot hold", tensor.name, wanted.torch);
  if (array.dtype == wanted.numpy) return;
  const auto* found = std::ranges::find(kElements, array.dtype, &ElementTraits::numpy);
  throw UsageError("{}: it holds {}, and {} is {}; save it after .astype(\"{}\")", file,
                   found != kElements.end() ? found->torch : array.dtype, tensor.name, wanted.torch, wanted.torch);
}

void require_finite(const NpyArray& array, const std::string& file) {
  for (size_t at = 0; array.dtype == "f4" && at < array.data.size(); at += sizeof(float)) {
    float value = 0;
    std::memcpy(&value, &array.data[at], sizeof value);
    if (!std::isfinite(value))
      throw UsageError("{}: element {} is {}; inputs must be finite", file, at / sizeof value, value);
  }
}

bool leads_with_batch(const Problem& problem, const Tensor& tensor) {
  return !tensor.dims.empty() && tensor.dims.front() == problem.batch_dim;
}

}  // namespace

TensorFiles read_inputs(const Problem& problem, const std::vector<std::string>& files) {
  const Contract& contract = problem.contract;
  if (files.size() != contract.inputs.size()) {
    throw UsageError("{} takes {} input file(s), and got {}", problem.name, contract.inputs.size(), files.size());
  }
  TensorFiles result{{std::vector<int64_t>(contract.dims.size(), 1)}};
  std::vector<NpyArray> arrays;
  for (size_t i = 0; i < files.size(); ++i) {
    const Tensor& tensor = contract.inputs[i];
    NpyArray& array = arrays.emplace_back(parse_npy(read_bytes(files[i], kFileLimit), files[i]));
    require_type(array, tensor, files[i]);
    require_finite(array, files[i]);
    if (array.data.empty()) throw UsageError("{}: the array is empty", files[i]);
    std::vector<int64_t> dims = array.dims;
    if (leads_with_batch(problem, tensor) && dims.size() + 1 == tensor.dims.size()) {
      dims.insert(dims.begin(), 1);
      result.unbatched = true;
    }
    for (size_t axis = 0; axis < std::min(dims.size(), tensor.dims.size()); ++axis) {
      const auto dim = std::ranges::find(contract.dims, tensor.dims[axis]);
      if (dim != contract.dims.end()) result.shape.dims[static_cast<size_t>(dim - contract.dims.begin())] = dims[axis];
    }
  }
  for (size_t i = 0; i < files.size(); ++i) {
    const Tensor& tensor = contract.inputs[i];
    std::vector<int64_t> sizes = contract.sizes(tensor, result.shape);
    if (result.unbatched && leads_with_batch(problem, tensor)) sizes.erase(sizes.begin());
    if (arrays[i].dims != sizes) {
      throw UsageError("{}: its shape is ({}), and {} must be ({})", files[i], fmt::join(arrays[i].dims, ", "),
                       tensor.name, join(tensor.dims, ", "));
    }
    result.tensors.push_back(std::move(arrays[i].data));
  }
  return result;
}

std::vector<std::string> write_outputs(const Problem& problem, const TensorFiles& inputs,
                                       const std::vector<std::string>& outputs, const fs::path& folder) {
  std::vector<std::string> paths;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& tensor = problem.contract.outputs[i];
    NpyArray array{std::string(traits(tensor.element).numpy), problem.contract.sizes(tensor, inputs.shape), outputs[i]};
    if (inputs.unbatched && leads_with_batch(problem, tensor)) array.dims.erase(array.dims.begin());
    write_file(paths.emplace_back(folder / (tensor.name + ".npy")), format_npy(array));
  }
  return paths;
}

}  // namespace hone::cli
