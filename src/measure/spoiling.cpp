#include "measure/spoiling.h"

#include <algorithm>
#include <map>
#include <optional>

namespace hone {
namespace {

constexpr const char* kOtherInputs = "the result of other inputs";
constexpr size_t kLeastDraws = 3;  // a single number can be near zero, or near another, by chance

// Each byte of an output becomes its own or an input's, masked by `keep` and flipped by its part of `flip`.
struct Spoiling {
  std::string name;
  std::optional<size_t> output;  // none for the result of other inputs
  uint8_t keep = 0;
  uint64_t flip = 0;
  std::optional<size_t> input;
};

// A bit that changes a value by 2 to 3 percent, or by as little more as its type needs.
uint64_t low_bit(Element element) {
  const std::map<Element, int> bits{
      {Element::f64, 47}, {Element::f32, 18}, {Element::f16, 6}, {Element::bf16, 4}, {Element::f8, 2}};
  return uint64_t{1} << (is_real(element) ? bits.at(element) : 0);
}

std::vector<Spoiling> spoilings(const Contract& contract) {
  std::vector<Spoiling> ways{{kOtherInputs}};
  for (size_t i = 0; i < contract.outputs.size(); ++i) {
    const Tensor& output = contract.outputs[i];
    const std::string prefix = contract.outputs.size() > 1 ? output.name + ": " : "";
    ways.push_back({prefix + "zeros", i});
    if (is_real(output.element)) ways.push_back({prefix + "NaN", i, 0, ~uint64_t{0}});
    const auto twin = std::ranges::find_if(contract.inputs, [&](const Tensor& other) {
      return output.is_inout() ? other.name == output.name
                               : other.element == output.element && other.dims == output.dims;
    });
    if (twin != contract.inputs.end())
      ways.push_back({prefix + "the input returned", i, 255, 0, static_cast<size_t>(twin - contract.inputs.begin())});
    ways.push_back({prefix + "slightly off", i, 255, low_bit(output.element)});
  }
  return ways;
}

std::string spoilt_output(const Contract& contract, const Solved& right, const Spoiling& way) {
  const size_t width = traits(contract.outputs[*way.output].element).bytes;
  std::string bytes = way.input ? right.inputs[*way.input] : right.outputs[*way.output];
  char* const data = bytes.data();
  for (size_t part = 0, size = bytes.size(); part < width; ++part) {
    const auto flip = static_cast<uint8_t>(way.flip >> (8 * part));
    for (size_t i = part; i < size; i += width) data[i] = static_cast<char>((data[i] & way.keep) ^ flip);
  }
  return bytes;
}

}  // namespace

std::vector<std::string> spoiling_names(const Contract& contract) {
  std::vector<std::string> names;
  for (const Spoiling& way : spoilings(contract)) names.push_back(way.name);
  return names;
}

std::vector<Residual> grade_spoilt(const Contract& contract, const std::vector<Case>& cases,
                                   const std::function<Solved(const Case&)>& solve,
                                   const std::function<double(const Solved&)>& grade) {
  std::vector<Spoiling> open = spoilings(contract);
  std::map<std::string, double> shares;
  for (size_t draw = 0; !open.empty() && draw < std::max(kLeastDraws, cases.size()); ++draw) {
    const Case& input = cases[draw % cases.size()];
    Solved solved = solve(input);
    const std::vector<std::string> right = solved.outputs;
    std::erase_if(open, [&](const Spoiling& way) {
      solved.outputs = right;
      if (way.output) {
        solved.outputs[*way.output] = spoilt_output(contract, solved, way);
        if (solved.outputs == right) return false;
      } else {
        solved.outputs = solve(input).outputs;
      }
      double& share = shares[way.name];
      share = std::max(share, grade(solved));
      return share > 1;
    });
  }
  std::vector<Residual> results;
  for (const auto& [name, share] : shares) results.push_back({name, share});
  return results;
}

}  // namespace hone
