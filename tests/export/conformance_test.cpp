// A plan is decoded and checked twice: in C++ by the judge, and in Python by an export. The two must agree.

#include <bit>

#include "compile/compiler.h"
#include "core/outcome.h"
#include "device/device.h"
#include "executor/schedule.h"
#include "export/export.h"
#include "support/paths.h"
#include "tests/export/probe.h"

namespace hone::test {
namespace {

using nlohmann::json;
using Kind = Parameter::Kind;

// Every kind of record and of argument. No two fields of a group have the same value, apart from flags.
constexpr const char* kEveryStep = R"(#include <hone/plan.cuh>
enum class Mode : short { last = -7 };
struct WithScalar : Square {
  ScalarInput<int> step{2};
  static constexpr int kBuffers = 3;
  static WithScalar read(const int64_t* v) { return {Square::read(v)}; }
};
HONE_PLAN(Plan& plan, const WithScalar& io) {
  const auto halves = plan.scratch<int64_t>(300).as<unsigned short>();
  const auto wide = plan.scratch<double>(200);
  plan.launch(kernel("space::long_name", 64, true, -3),
              {.grid = {6, 10, 7}, .block = {32, 4, 8}, .shared = 48, .cluster = {3, 5, 1}, .dependent = true},
              io.a + 3, halves, 9, 0.5f, 2.25, true, Mode::last, uint8_t{200}, 1LL << 40, 11, io.step);
  plan.launch(kernel("exactly8"), {.grid = 32 * plan.device.multiprocessors, .block = 64, .cooperative = true},
              Tiled<const float, 3>{io.a + 4, {12, 5, 3}, {1, 16, 80}, {8, 2, 1}, 64}, Tiled<double, 1>{wide, {20}, {1}, {2}});
  plan.gemm({2, 3, 4, 5, Matrix(io.a, 6, 40).transposed(), {io.a + 1, 7, 41}, {io.b, 8, 42}, 1.5, -2, Compute::tf32});
  plan.gemm({1, 1, 1, 1, {wide, 1}, {wide + 1, 1}, {wide + 2, 1}, 1, 0, Compute::f64});
}
)";

const std::map<std::string, std::vector<Parameter>> kSignatures{{"space::long_name<64, 1, -3>",
                                                                 {{Kind::const_pointer, Element::f32},
                                                                  {Kind::pointer, Element::other},
                                                                  {Kind::scalar, Element::i32},
                                                                  {Kind::scalar, Element::f32},
                                                                  {Kind::scalar, Element::f64},
                                                                  {Kind::scalar, Element::boolean},
                                                                  {Kind::scalar, Element::i16},
                                                                  {Kind::scalar, Element::u8},
                                                                  {Kind::scalar, Element::u64},
                                                                  {Kind::scalar, Element::f32},
                                                                  {Kind::scalar, Element::i32}}},
                                                                {"exactly8", {{Kind::tensor_map}, {Kind::tensor_map}}}};

const std::vector<BufferLimit> kTensors{{1024, true}, {1024, false}, {4, true, Element::i32}};

// A program whose plan is given as words.
class WrittenPlan : public Planner {
 public:
  explicit WrittenPlan(Words words) : words_(std::move(words)) {}

  Words plan(const Words& /*request*/) override { return words_; }
  KernelTraits traits(const std::string& kernel) override {
    if (!kSignatures.contains(kernel)) throw Fault(Outcome::bad_plan, "no such kernel");
    KernelTraits traits{kSignatures.at(kernel), 1024};
    traits.waits_for_previous_step = true;
    return traits;
  }

 private:
  Words words_;
};

struct Describe {
  static int64_t bits(double real) { return std::bit_cast<int64_t>(real); }

  json operator()(int64_t integer) const { return integer; }
  json operator()(double real) const { return {"real", bits(real)}; }
  json operator()(const BufferRef& x) const { return {x.element, x.read_only, x.buffer, x.offset}; }
  json operator()(const TensorMap& x) const { return {"map", (*this)(x.base), x.sizes, x.strides, x.box, x.swizzle}; }
  json operator()(const ScalarRef& x) const { return json::array({"scalar", (*this)(x.input)}); }
  json operator()(const Operand& x) const { return {(*this)(x.data), x.row_stride, x.batch_stride, x.transposed}; }
  json operator()(const Gemm& x) const {
    return {x.m, x.n, x.k, x.batch, x.compute, bits(x.alpha), bits(x.beta), (*this)(x.a), (*this)(x.b), (*this)(x.c)};
  }
  json operator()(const Launch& x) const {
    return {x.kernel, x.grid, x.block, x.cluster, x.shared_bytes, x.dependent, x.cooperative, all(x.arguments)};
  }

  template <typename Variants>
  [[nodiscard]] json all(const Variants& parts) const {
    json list = json::array();
    for (const auto& part : parts) list.push_back(std::visit(*this, part));
    return list;
  }
};

json judge(const Words& words, const DeviceInfo& card) {
  WrittenPlan module(words);
  try {
    const Plan plan = make_schedule(card, module, {}, kTensors).plan;
    return json::array({plan.scratch_bytes, Describe().all(plan.steps)});
  } catch (const Fault&) {
    return "refused";
  }
}

class PlanFormat : public testing::Test {
 protected:
  [[nodiscard]] Words written_words() const {
    const Compiler compiler(problem_.headers, {card_.architecture(), true}, shared_cache(), {});
    return open_emulator({})
        ->load(compiler.compile_plan({kEveryStep}).program)
        ->plan(encode_request({.values = {1, 16}}, card_));
  }

  Problem problem_ = square_problem();
  DeviceInfo card_ = board_card("H100");
};

TEST_F(PlanFormat, HostReadsWhatTheDeviceWrote) {
  EXPECT_EQ(judge(written_words(), card_), json::parse(R"([[2400, 1600], [
    ["space::long_name<64, 1, -3>", [6, 10, 7], [32, 4, 8], [3, 5, 1], 48, true, false,
     [[1, true, 0, 12], [9, false, 3, 0], 9, ["real", 4602678819172646912], ["real", 4612248968380809216], 1, -7, 200,
      1099511627776, 11, ["scalar", [10, true, 2, 0]]]],
    ["exactly8", [4224, 1, 1], [64, 1, 1], [1, 1, 1], 0, false, true,
     [["map", [1, true, 0, 16], [12, 5, 3], [64, 320], [8, 2, 1], 64], ["map", [2, false, 4, 0], [20], [], [2], 0]]],
    [2, 3, 4, 5, 1, 4609434218613702656, -4611686018427387904,
     [[1, true, 0, 0], 6, 40, true], [[1, true, 0, 4], 7, 41, false], [[1, false, 1, 0], 8, 42, false]],
    [1, 1, 1, 1, 2, 4607182418800017408, 0,
     [[2, false, 4, 0], 1, 0, false], [[2, false, 4, 8], 1, 0, false], [[2, false, 4, 16], 1, 0, false]]]])"));
}

TEST_F(PlanFormat, ExportReadsAndRefusesWhatTheJudgeDoesAfterAChangeOfAnyWord) {
  const Words words = written_words();
  std::vector<std::tuple<size_t, int64_t, size_t>> changes;  // a place, its new value, and how many words are kept
  for (size_t at = 0; at < words.size(); ++at) {
    changes.emplace_back(at, words[at], at + 1);
    for (const int64_t value : Words{-1, 0, 1, 3, 4, 256, 1 << 16, int64_t{1} << 31, int64_t{1} << 40, words[at] + 1}) {
      changes.emplace_back(at, value, words.size());
    }
  }
  json task{{"words", words}, {"changes", changes}};
  task["card"] = {card_.capability, card_.multiprocessors, card_.shared_bytes, card_.l2_bytes, card_.memory_bytes};
  for (const BufferLimit& tensor : kTensors)
    task["tensors"].push_back({tensor.bytes, tensor.read_only, tensor.scalar == Element::i32 ? "torch.int32" : ""});
  for (const auto& [name, parameters] : kSignatures) {
    for (const Parameter& parameter : parameters) task["kernels"][name].push_back({parameter.kind, parameter.element});
  }
  const json python =
      probe(make_export(problem_, "standard", {}, {}), read_text(data_root() / "tests/export/conformance.py"), task);

  ASSERT_EQ(python.size(), changes.size());
  for (size_t i = 0; const auto& [at, value, length] : changes) {
    Words changed = words;
    changed[at] = value;
    changed.resize(length);
    ASSERT_EQ(python[i++], judge(changed, card_)) << "word " << at << " of " << length << " set to " << value;
  }
  const auto refused = static_cast<size_t>(std::count(python.begin(), python.end(), "refused"));
  EXPECT_GT(refused, changes.size() / 10);
  EXPECT_LT(refused, changes.size() * 9 / 10);
}

}  // namespace
}  // namespace hone::test
