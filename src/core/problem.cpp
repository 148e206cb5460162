#include "core/problem.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "support/error.h"
#include "support/text.h"

namespace hone {

Tolerance TorchSource::tolerance_of(const Tensor& output) const {
  const auto own = tolerances.find(output.name);
  return own != tolerances.end() ? own->second : tolerance;
}

bool TorchSource::has_check() const { return contains("\n" + modules.at("problem"), "\ndef check("); }

std::vector<Case> Problem::every_family(const Shape& shape) const {
  std::vector<Case> cases;
  cases.reserve(contract.families.size());
  for (const std::string& family : contract.families) cases.push_back({shape, family, default_parameters});
  return cases;
}

double Problem::distance(const Shape& a, const Shape& b) const {
  double total = 0;
  for (size_t i = 0; i < contract.dims.size(); ++i) {
    const auto size = [&](const Shape& shape) { return std::max(0.5, static_cast<double>(shape.dims.at(i))); };
    const double ratio = size(a) / size(b);
    total += std::abs(std::log(ratio)) * (contract.dims[i] == batch_dim ? 1e-3 : 1);
  }
  return total;
}

Shape Problem::with_batch(Shape shape, int64_t batch) const {
  for (size_t i = 0; i < contract.dims.size(); ++i) {
    if (contract.dims[i] == batch_dim) shape.dims.at(i) = batch;
  }
  return shape;
}

std::vector<Case> parse_cases(const Problem& problem, const std::string& text) {
  const Contract& contract = problem.contract;
  std::vector<std::string> words = split(text + " ", ' ');
  std::erase(words, "");
  words.resize(std::max<size_t>(words.size(), 1));
  const Shape shape = parse_shape(words[0]).value_or(Shape());
  if (const std::string objection = contract.objection(shape); !objection.empty())
    throw UsageError(R"("{}" is not a shape: {})", clip(words[0], 60), objection);
  if (words.size() == 1) return problem.every_family(shape);
  Case input{shape, words[1], problem.default_parameters};
  if (std::ranges::count(contract.families, input.family) == 0)
    throw UsageError(R"(unknown family "{}" ({}))", clip(input.family, 60), suggest(input.family, contract.families));
  for (size_t i = 2; i < words.size(); ++i) {
    const std::optional<double> value = parse_number(words[i]);
    if (!value || i - 2 >= input.parameters.size())
      throw UsageError("after the family come numbers for: {}", join(contract.parameters, ", "));
    input.parameters[i - 2] = *value;
  }
  return {input};
}

Shape resize_batch(const Problem& problem, const Shape& shape, int64_t batch) {
  const Shape resized = problem.with_batch(shape, batch);
  return problem.contract.objection(resized).empty() ? resized : shape;
}

std::string describe_tolerance(const Problem& problem) {
  if (!problem.torch) return "";
  if (problem.torch->has_check()) return "check() in problem.py decides whether the outputs are right.";
  std::vector<std::string> lines;
  for (const Tensor& output : problem.contract.outputs) {
    const Tolerance tolerance = problem.torch->tolerance_of(output);
    const std::string rms =
        tolerance.rms > 0 ? fmt::format(" + {:g} * the root mean square of {}", tolerance.rms, output.name) : "";
    lines.push_back(fmt::format("Each element of {} must be within {:g} + {:g} * abs(wanted){}.", output.name,
                                tolerance.atol, tolerance.rtol, rms));
  }
  lines.emplace_back("The inputs are rounded to their types, and the reference then computes in at least FP32.");
  if (!problem.stresses.empty()) lines.back() += " Altered inputs get a wider bound if they make the reference unsure.";
  return join(lines, "\n");
}

std::string describe_stresses(const Problem& problem) {
  static const std::map<Stress, std::string> meanings{{Stress::large, "100 times as large"},
                                                      {Stress::small, "1000 times as small"},
                                                      {Stress::shifted, "shifted up by 100 or 1000"},
                                                      {Stress::negative, "shifted down by 100 or 1000"},
                                                      {Stress::ties, "rounded so that many are equal"},
                                                      {Stress::zeros, "mostly zero"},
                                                      {Stress::nan, "a NaN"},
                                                      {Stress::infinity, "an infinity"}};
  std::vector<std::string> altered, planted, sentences;
  for (const Stress stress : problem.stresses) (is_planted(stress) ? planted : altered).push_back(meanings.at(stress));
  if (!altered.empty()) {
    sentences.push_back("A kernel is also checked, but never timed, on inputs whose random draws are " +
                        join(altered, ", or ") + ".");
  }
  if (!planted.empty() && problem.batch_dim.empty()) {
    sentences.push_back(fmt::format(
        "If an input holds {}, the result must hold a NaN or an infinity{}. fmaxf, fminf and comparisons drop a NaN.",
        join(planted, " or "), problem.propagates_nan ? "" : " wherever the reference's does"));
  } else if (!planted.empty()) {
    sentences.push_back(fmt::format(
        "If one member of the batch holds {}, that member's result must hold a NaN or an infinity{}, and the other "
        "members must stay right. fmaxf, fminf and comparisons drop a NaN.",
        join(planted, " or "), problem.propagates_nan ? "" : " wherever the reference's does"));
  }
  return join(sentences, "\n");
}

}  // namespace hone
