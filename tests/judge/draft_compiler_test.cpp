#include "judge/draft_compiler.h"

#include <gmock/gmock.h>

#include "compile/compiler.h"
#include "compile/phase_marks.h"
#include "core/includes.h"
#include "judge/draft_profile.h"
#include "support/text.h"
#include "tests/device/runner.h"

namespace hone::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

const Shape kCompiledShape{{4, 64}};

Candidate with_square_headers(const Candidate& draft) { return with_headers(draft, square_problem().headers); }

Compilation compile_draft(const Candidate& draft, const DeviceInfo& device = board_card("H100"),
                          const Shape& shape = kCompiledShape) {
  return open_draft_compiler(square_problem(), device, {}, shared_cache())
      ->compile(with_square_headers(draft), shape, true);
}

TEST(DraftCompilers, GiveUsageAndSassForTheDeviceThatWasStored) {
  const Candidate draft{R"(#include "square.cuh"
template <int kCount>
__global__ void square(const float* a, float* b, int count, int n) {
  __shared__ float staged[kCount];
  staged[threadIdx.x] = n << 40;
  __syncthreads();
  for (int i = 0; i < n; ++i) b[i] += staged[i] * a[i];
}
HONE_PLAN(Plan& plan, const Square& io) {
  plan.launch(kernel("square", plan.device.multiprocessors), {.grid = 1, .block = 64}, io.a, io.b, 1, io.n);
})"};
  DeviceInfo stored = board_card("H100");
  stored.multiprocessors = 114;
  const Compilation compiled = compile_draft(draft, stored);
  EXPECT_THAT(compiled.log, HasSubstr("candidate.cu(5): warning"));
  ASSERT_EQ(compiled.kernels.size(), 1U);
  EXPECT_EQ(compiled.kernels[0].name, "square<114>");
  EXPECT_EQ(compiled.kernels[0].shared_bytes, 4 * 114);
  EXPECT_GT(compiled.kernels[0].registers, 4);

  ASSERT_EQ(compiled.listings.size(), 1U) << compiled.why_no_listings;
  const std::vector<std::string>& sass = compiled.listings[0].instructions;
  EXPECT_THAT(sass, Contains(testing::MatchesRegex("FFMA R[0-9]+, R[^;]*")));
  EXPECT_THAT(sass, Contains(testing::MatchesRegex("@!?P[0-9] BRA .*")));
  EXPECT_THAT(sass, Contains(testing::EndsWith(":")));
  EXPECT_NE(sass.back(), "NOP");
}

TEST(DraftCompilers, SayWhyADraftCannotRun) {
  EXPECT_THAT([] { compile_draft({"nonsense"}); }, faults(Outcome::compile_error, "candidate.cu(1)"));
  EXPECT_THAT([] { compile_draft(candidate("too_much_shared")); }, faults(Outcome::bad_plan, "shared memory"));
  EXPECT_THAT([] { compile_draft({"#include \"square.cuh\"\nHONE_PLAN(Plan& p, const Square&) { p.decline(); }"}); },
              faults(Outcome::bad_plan, "declines 4x64"));
  EXPECT_THAT([] { compile_draft(candidate("repeats"), board_card("H100"), {{0, 1}}); },
              faults(Outcome::inconclusive, "batch is at least 1"));
}

Build build_for_gpu(const Compiler& compiler, const Candidate& draft) {
  Build build = compiler.compile_plan(with_square_headers(draft));
  compiler.compile_kernels(build, {"square", "tidy<0>"});
  return build;
}

TEST(PhaseMarks, LeaveTheCubinsAsTheyAreWithoutThem) {
  const Compiler compiler(square_problem().headers, {.architecture = "sm_90a", .runs = false}, shared_cache(), {});
  std::string unmarked;
  for (const std::string& line : split_lines(candidate("phases").source))
    unmarked += (contains(line, "HONE_PHASE") ? "" : line) + "\n";
  EXPECT_TRUE(build_for_gpu(compiler, candidate("phases")).program.images ==
              build_for_gpu(compiler, {unmarked}).program.images);
}

TEST(PhaseMarks, ReadTheClockInAProfileAndInstructionsKnowTheirLines) {
  const Compiler compiler(square_problem().headers, {.architecture = "sm_90a"}, shared_cache(), {});
  const Build build = build_for_gpu(compiler, candidate("phases"));
  const Instrumented marked = compiler.instrument(build);
  EXPECT_THAT(marked.phases, testing::ElementsAre(testing::_, "in a function", "prepare", "chase", "multiply", "tidy"));
  EXPECT_THAT(marked.program.images.at(marked.program.kernel("tidy<0>").image), HasSubstr("hone_phase_cycles"));
  const auto reads_clock = [](const Instruction& instruction) { return contains(instruction.text, "SR_CLOCKLO"); };
  const std::vector<Instruction> tidy = compiler.disassemble(marked.program, marked.program.kernel("tidy<0>"));
  EXPECT_GE(std::ranges::count_if(tidy, reads_clock), 4);  // at its start, twice at its mark, and at its end

  // As if only the loads from shared memory had been sampled.
  std::vector<Hotspot> hotspots;
  for (const Instruction& instruction : compiler.disassemble(build.program, build.program.kernel("square"))) {
    EXPECT_FALSE(reads_clock(instruction));
    if (instruction.text.starts_with("LDS"))
      hotspots.push_back({instruction.places, 10, {{"a", 2}, {"b", 7}, {"c", 1}}});
  }
  const std::vector<LineTime> lines = rank_lines(hotspots, build.candidate);
  ASSERT_EQ(lines.size(), 1U);
  EXPECT_EQ(lines[0].file, "candidate.cu");
  EXPECT_THAT(split_lines(build.candidate.source).at(lines[0].line - 1), HasSubstr("the slow line"));
  EXPECT_EQ(lines[0].stalls, "b 70%, a 20%");
}

TEST(PhaseMarks, OnlyTheBodiesOfKernelsGetAClock) {
  const Candidate draft{R"(#define KERNEL __global__
struct NoKernel {};
__global__ void declared(int x = int{1});
struct Neither {};
__global__ void defined(int x = int{1}) { /* HONE_PHASE("no") */ })"};
  const MarkedCandidate marked = activate_marks(draft, square_problem().headers);
  EXPECT_THAT(marked.candidate.source, testing::EndsWith(replace_all(
                                           draft.source, "{ /*", "{ ::hone::detail::PhaseClock hone_phase_clock; /*")));
  EXPECT_EQ(marked.phases.size(), 1U);

  Candidate crowded;
  for (size_t i = 0; i < kMostPhases; ++i) crowded.source += "HONE_PHASE(\"" + std::to_string(i) + "\");";
  EXPECT_THAT([&] { activate_marks(crowded, square_problem().headers); }, faults(Outcome::compile_error, "over 63"));
}

TEST(DraftLines, LibraryCountsForItsCallerAndForeignCodeForNobody) {
  const Candidate draft{.headers = {{"hone/sync.cuh", ""}, {"parts/tile.cuh", ""}, {"tile.cuh", ""}}};
  const std::vector<LineTime> lines =
      rank_lines({{{"/cuda/mma.hpp:9", "/job/hone/sync.cuh:5", "/job/parts/tile.cuh:7", "/job/candidate.cu:2"}, 5},
                  {{"./hone/sync.cuh:5"}, 3},
                  {{"/cuda/mma.hpp:9", "candidate.cu:0", "nonsense"}, 2}},
                 draft);
  EXPECT_THAT(lines, testing::ElementsAre(testing::FieldsAre("parts/tile.cuh", 7, 0.5, ""),
                                          testing::FieldsAre("hone/sync.cuh", 5, 0.3, "")));
}

}  // namespace
}  // namespace hone::test
