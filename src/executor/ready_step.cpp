#include "executor/ready_step.h"

#include <algorithm>
#include <array>
#include <bit>

#include "executor/arguments.h"

namespace hone::gpu {
namespace {

unsigned narrow(int64_t value) { return static_cast<unsigned>(value); }

CUtensorMapDataType map_type(Element element) {
  // Only the size matters for a plain copy.
  constexpr std::array kBySize{CU_TENSOR_MAP_DATA_TYPE_UINT8, CU_TENSOR_MAP_DATA_TYPE_UINT16,
                               CU_TENSOR_MAP_DATA_TYPE_UINT32, CU_TENSOR_MAP_DATA_TYPE_UINT64};
  return kBySize.at(static_cast<size_t>(std::countr_zero(traits(element).bytes)));
}

CUtensorMap encode(const TensorMap& map, const Bindings& call) {
  const std::vector<cuuint64_t> sizes(map.sizes.begin(), map.sizes.end());
  std::vector<cuuint64_t> strides(map.strides.begin(), map.strides.end());
  strides.push_back(0);  // never read, but the driver refuses a null array
  const std::vector<cuuint32_t> box(map.box.begin(), map.box.end());
  const std::vector<cuuint32_t> steps(sizes.size(), 1);
  const auto swizzle = static_cast<CUtensorMapSwizzle>(std::bit_width(static_cast<uint64_t>(map.swizzle) / 32));
  CUtensorMap encoded{};
  check(driver().cuTensorMapEncodeTiled(&encoded, map_type(map.base.element), static_cast<cuuint32_t>(sizes.size()),
                                        std::bit_cast<void*>(address_of(map.base, call)), sizes.data(), strides.data(),
                                        box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
                                        CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "encoding a tensor map");
  return encoded;
}

}  // namespace

ReadyStep::ReadyStep(const BoundStep& bound, const Bindings& call, Blas& blas)
    : bound_(bound), call_(call), blas_(blas) {
  if (bound.function == nullptr) return;
  const auto& launch = std::get<Launch>(*bound.step);
  pointers_.reserve(launch.arguments.size());
  values_.reserve(launch.arguments.size());
  maps_.reserve(static_cast<size_t>(std::ranges::count_if(
      launch.arguments, [](const Argument& argument) { return std::holds_alternative<TensorMap>(argument); })));
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    if (const auto* map = std::get_if<TensorMap>(&launch.arguments[i])) {
      pointers_.push_back(&maps_.emplace_back(encode(*map, call)));
    } else {
      pointers_.push_back(
          &values_.emplace_back(argument_bits(launch.arguments[i], bound.function->traits.parameters[i], call)));
    }
  }
  if (volume(launch.cluster) > 1) {
    add_attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {
        narrow(launch.cluster[0]), narrow(launch.cluster[1]), narrow(launch.cluster[2])};
  }
  if (launch.cooperative) add_attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  if (bound.overlaps)
    add_attribute(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION).programmaticStreamSerializationAllowed = 1;
}

CUlaunchAttributeValue& ReadyStep::add_attribute(CUlaunchAttributeID id) {
  return attributes_.emplace_back(CUlaunchAttribute{.id = id}).value;
}

void ReadyStep::enqueue(CUstream stream) {
  const auto* launch = std::get_if<Launch>(bound_.step);
  if (launch == nullptr) return blas_.enqueue(std::get<Gemm>(*bound_.step), call_);
  const CUlaunchConfig config{narrow(launch->grid[0]),      narrow(launch->grid[1]),
                              narrow(launch->grid[2]),      narrow(launch->block[0]),
                              narrow(launch->block[1]),     narrow(launch->block[2]),
                              narrow(launch->shared_bytes), stream,
                              attributes_.data(),           static_cast<unsigned>(attributes_.size())};
  check(driver().cuLaunchKernelEx(&config, bound_.function->handle, pointers_.data(), nullptr), launch->kernel);
}

}  // namespace hone::gpu
