#include "executor/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <set>
#include <utility>

#include "core/outcome.h"

namespace hone {
namespace {

using plan_format::ArgumentKind;
using plan_format::Record;
using plan_format::Status;

template <typename Group>
using WordsOf = std::array<int64_t, sizeof(Group) / sizeof(int64_t)>;

[[noreturn]] void refuse(const std::string& detail) { throw Fault(Outcome::bad_plan, detail); }

// A count, a flag or a code, which is never negative.
template <typename T>
T at_most(T most, int64_t word) {
  if (word < 0 || word > static_cast<int64_t>(most)) refuse("the plan is damaged");
  return static_cast<T>(word);
}

bool flag(int64_t word) { return at_most(true, word); }
double real(int64_t word) { return std::bit_cast<double>(word); }

bool is_function_name(std::string name) {
  for (size_t colons = 0; (colons = name.find("::")) != std::string::npos;) name.replace(colons, 2, "_");
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

void check_limits(const Plan& plan) {
  if (plan.scratch_bytes.size() > plan_format::kMostScratchBuffers) {
    refuse(fmt::format("the plan has over {} scratch buffers; allocate them outside its loops",
                       plan_format::kMostScratchBuffers));
  }
  if (plan.kernels().size() > plan_format::kMostKernels) {
    refuse(fmt::format("the plan names over {} different kernels; pass sizes as arguments", plan_format::kMostKernels));
  }
}

class Decoder {
 public:
  explicit Decoder(std::span<const int64_t> words) : words_(words) {}

  Plan plan() {
    const Status status = at_most(Status::overflowed, group<plan_format::Header>().status);
    if (status == Status::overflowed) {
      refuse(fmt::format("the plan is over the limit of {} MiB", kPlanWordLimit * sizeof(int64_t) >> 20));
    }
    Plan result{.declined = status == Status::declined};
    while (!result.declined && !words_.empty()) {
      const Record record = at_most(Record::gemm, next());
      if (record == Record::scratch) result.scratch_bytes.push_back(scratch());
      if (record == Record::launch) result.steps.emplace_back(launch());
      if (record == Record::gemm) result.steps.emplace_back(gemm());
      if (result.steps.size() > plan_format::kMostSteps) {
        refuse(fmt::format("the plan has over {} steps", plan_format::kMostSteps));
      }
    }
    check_limits(result);
    return result;
  }

 private:
  std::span<const int64_t> take(size_t count) {
    if (words_.size() < count) refuse("the plan is cut short");
    return std::exchange(words_, words_.subspan(count)).first(count);
  }

  int64_t next() { return take(1).front(); }

  template <typename Group>
  Group group() {
    WordsOf<Group> words{};
    std::ranges::copy(take(words.size()), words.begin());
    return std::bit_cast<Group>(words);
  }

  size_t scratch() {
    const int64_t bytes = next();
    if (bytes < 0) refuse("a scratch buffer has a negative size; compute sizes in 64 bits");
    return static_cast<size_t>(bytes);
  }

  BufferRef buffer() {
    const auto place = group<plan_format::Place>();
    if (place.buffer < 0) refuse("a step gets a Buffer that was never set");
    return {at_most(Element::boolean, place.element), flag(place.read_only), static_cast<size_t>(place.buffer),
            place.offset};
  }

  std::string kernel(const plan_format::LaunchHead& head) {
    const auto length = at_most<size_t>(plan_format::kMostNameBytes, head.name_bytes);
    const std::string name(reinterpret_cast<const char*>(take((length + 7) / 8).data()), length);
    if (!is_function_name(name))
      refuse(fmt::format("kernel({:?}) is not a function's name; give template arguments after it", name));
    const auto values = take(at_most<size_t>(plan_format::kMostTemplateArguments, head.template_arguments));
    return values.empty() ? name : fmt::format("{}<{}>", name, fmt::join(values, ", "));
  }

  TensorMap tensor_map() {
    TensorMap map{buffer()};
    const auto head = group<plan_format::MapHead>();
    if (head.axes < 1 || head.axes > plan_format::kMostAxes) {
      refuse(fmt::format("a tensor map has 1 to {} dimensions", plan_format::kMostAxes));
    }
    map.swizzle = head.swizzle;
    for (int64_t i = 0; i < head.axes; ++i) {
      const auto axis = group<plan_format::Axis>();
      map.sizes.push_back(axis.size);
      map.box.push_back(axis.box);
      if (i > 0) map.strides.push_back(axis.stride);
    }
    return map;
  }

  Argument argument() {
    const ArgumentKind kind = at_most(ArgumentKind::scalar, next());
    if (kind == ArgumentKind::integer) return next();
    if (kind == ArgumentKind::real) return real(next());
    if (kind == ArgumentKind::buffer) return buffer();
    if (kind == ArgumentKind::scalar) return ScalarRef{buffer()};
    return tensor_map();
  }

  Launch launch() {
    const auto head = group<plan_format::LaunchHead>();
    Launch step{.kernel = kernel(head),
                .grid = {head.grid_x, head.grid_y, head.grid_z},
                .block = {head.block_x, head.block_y, head.block_z},
                .cluster = {head.cluster_x, head.cluster_y, head.cluster_z},
                .shared_bytes = head.shared_bytes,
                .dependent = flag(head.dependent) && !flag(head.cooperative),
                .cooperative = flag(head.cooperative)};
    for (auto left = at_most(plan_format::kMostArguments, head.arguments); left > 0; --left) {
      step.arguments.push_back(argument());
    }
    return step;
  }

  Operand operand() {
    const BufferRef data = buffer();
    const auto strides = group<plan_format::Strides>();
    return {data, strides.row, strides.batch, flag(strides.transposed)};
  }

  Gemm gemm() {
    const auto head = group<plan_format::GemmHead>();
    return {.m = head.m,
            .n = head.n,
            .k = head.k,
            .batch = head.batch,
            .compute = at_most(Compute::f64, head.compute),
            .alpha = real(head.alpha),
            .beta = real(head.beta),
            .a = operand(),
            .b = operand(),
            .c = operand()};
  }

  std::span<const int64_t> words_;
};

}  // namespace

Words encode_request(const PlanRequest& request, const DeviceInfo& device) {
  const auto head = std::bit_cast<WordsOf<plan_format::Request>>(
      plan_format::Request{.role = static_cast<plan_format::Word>(request.role),
                           .most_words = plan_format::kMostWords,
                           .capability = device.capability,
                           .multiprocessors = device.multiprocessors,
                           .shared_bytes = device.shared_bytes,
                           .l2_bytes = device.l2_bytes});
  Words words(head.begin(), head.end());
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
