#include "executor/arguments.h"

#include <bit>

#include "core/outcome.h"

namespace hone {

std::vector<Parameter> decode_signature(std::string_view bytes) {
  const std::vector<unsigned> codes = from_text<unsigned>(bytes);
  if (codes.empty() || codes[0] >= codes.size()) throw Fault(Outcome::bad_plan, "a kernel's signature is damaged");
  std::vector<Parameter> parameters;
  for (size_t i = 1; i <= codes[0]; ++i) {
    const auto kind = codes[i] / plan_format::kParameterKindUnit, element = codes[i] % plan_format::kParameterKindUnit;
    if (kind > static_cast<int>(plan_format::ParameterKind::tensor_map) ||
        element > static_cast<int>(Element::boolean)) {
      throw Fault(Outcome::bad_plan, "a kernel's signature is damaged");
    }
    parameters.push_back({static_cast<Parameter::Kind>(kind), static_cast<Element>(element)});
  }
  return parameters;
}

uint64_t argument_bits(const Argument& argument, const Parameter& parameter, const Bindings& call) {
  if (const auto* buffer = std::get_if<BufferRef>(&argument)) return address_of(*buffer, call);
  if (const auto* scalar = std::get_if<ScalarRef>(&argument)) return address_of(scalar->input, call);
  const auto* integer = std::get_if<int64_t>(&argument);
  const double real = integer != nullptr ? static_cast<double>(*integer) : std::get<double>(argument);
  if (parameter.element == Element::f32) return std::bit_cast<uint32_t>(static_cast<float>(real));
  if (parameter.element == Element::f64) return std::bit_cast<uint64_t>(real);
  return static_cast<uint64_t>(std::get<int64_t>(argument));
}

}  // namespace hone
