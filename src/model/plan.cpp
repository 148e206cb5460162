#include "model/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>

#include "model/outcome.h"
#include "support/text.h"

namespace hone {
namespace {

enum Status { kAccepted, kDeclined, kOverflowed };
enum Record { kScratch, kLaunch, kGemm };
enum ArgumentKind { kBuffer, kInteger, kReal, kTensorMap };

[[noreturn]] void refuse(const std::string& detail) { throw Fault(Outcome::bad_plan, detail); }

class Decoder {
 public:
  explicit Decoder(std::span<const int64_t> words) : words_(words) {}

  Plan plan() {
    next();  // the number of words
    const int64_t status = bounded(kOverflowed);
    if (status == kOverflowed) refuse(fmt::format("the plan is over the limit of {} MiB", kPlanWordLimit >> 17));
    Plan result{.declined = status == kDeclined};
    while (!result.declined && !words_.empty()) {
      const int64_t record = bounded(kGemm);
      if (record == kScratch) result.scratch_bytes.push_back(scratch());
      if (record == kLaunch) result.steps.emplace_back(launch());
      if (record == kGemm) result.steps.emplace_back(gemm());
      if (result.steps.size() > kPlanStepLimit) refuse(fmt::format("the plan has over {} steps", kPlanStepLimit));
    }
    if (result.scratch_bytes.size() > kPlanScratchLimit) {
      refuse(fmt::format("the plan has over {} scratch buffers; allocate them outside its loops", kPlanScratchLimit));
    }
    if (result.kernels().size() > kPlanKernelLimit) {
      refuse(fmt::format("the plan names over {} different kernels; pass sizes as arguments", kPlanKernelLimit));
    }
    return result;
  }

 private:
  int64_t next() {
    if (words_.empty()) refuse("the plan is cut short");
    const int64_t word = words_.front();
    words_ = words_.subspan(1);
    return word;
  }

  int64_t bounded(int64_t most) {
    const int64_t word = next();
    if (word < 0 || word > most) refuse("the plan is damaged");
    return word;
  }

  double real() { return std::bit_cast<double>(next()); }
  Extent extent() { return {next(), next(), next()}; }

  Words list(int64_t count) {
    Words values(static_cast<size_t>(count));
    for (int64_t& value : values) value = next();
    return values;
  }

  size_t scratch() {
    const int64_t bytes = next();
    if (bytes < 0) refuse("a scratch buffer has a negative size; compute sizes in 64 bits");
    return static_cast<size_t>(bytes);
  }

  BufferRef buffer() {
    return {static_cast<Element>(bounded(kElements.size() - 1)), bounded(1) == 1, static_cast<size_t>(bounded(1 << 20)),
            next()};
  }

  std::string kernel() {
    const int64_t length = bounded(1024);
    const Words packed = list((length + 7) / 8);
    const std::string name(reinterpret_cast<const char*>(packed.data()), static_cast<size_t>(length));
    if (!is_identifier(replace_all(name, "::", "_"))) {
      refuse(fmt::format(R"(kernel("{}") is not a function's name; give template arguments after it)",
                         normalize_text(name)));
    }
    const Words values = list(bounded(16));
    return values.empty() ? name : fmt::format("{}<{}>", name, fmt::join(values, ", "));
  }

  Argument argument() {
    const int64_t kind = bounded(kTensorMap);
    if (kind == kInteger) return next();
    if (kind == kReal) return real();
    const BufferRef base = buffer();
    if (kind == kBuffer) return base;
    const int64_t rank = bounded(5);
    if (rank == 0) refuse("a tensor map has no dimensions");
    return TensorMap{base, list(rank), list(rank - 1), list(rank), next()};
  }

  Launch launch() {
    Launch step{kernel(), extent(), extent(), extent(), next(), bounded(1) == 1};
    for (int64_t left = bounded(64); left > 0; --left) step.arguments.push_back(argument());
    return step;
  }

  Operand operand() { return {buffer(), next(), next(), bounded(1) == 1}; }

  Gemm gemm() {
    return {next(), next(), next(),    next(),    static_cast<Compute>(bounded(2)),
            real(), real(), operand(), operand(), operand()};
  }

  std::span<const int64_t> words_;
};

}  // namespace

Words encode_request(const PlanRequest& request, const DeviceInfo& device) {
  Words words{static_cast<int64_t>(request.role),
              static_cast<int64_t>(kPlanWordLimit),
              device.capability,
              device.multiprocessors,
              device.shared_bytes,
              device.l2_bytes};
  std::ranges::copy(request.values, std::back_inserter(words));
  return words;
}

std::string step_name(const Step& step) {
  const auto* launch = std::get_if<Launch>(&step);
  return launch != nullptr ? launch->kernel : "gemm";
}

std::vector<std::string> Plan::kernels() const {
  std::set<std::string> names;
  for (const Step& step : steps) {
    if (const auto* launch = std::get_if<Launch>(&step)) names.insert(launch->kernel);
  }
  return {names.begin(), names.end()};
}

Plan decode_plan(std::span<const int64_t> words) { return Decoder(words).plan(); }

}  // namespace hone
