// The same kernels check their own results on the emulator and on a GPU, so the twins are held to the hardware.
#include <set>

#include "tests/device/runner.h"

namespace hone::test {
namespace {

class OrdinaryCuda : public OnEachDevice {
 protected:
  static int failed_line(const std::string& file, const KnobValues& knobs = {}) {
    return KernelRunner(GetParam(), self_checking(file, knobs)).failed_line();
  }
};
RUN_ON_EACH_DEVICE(OrdinaryCuda);

TEST_P(OrdinaryCuda, StandardHeadersConstantsAndNamesWork) { EXPECT_EQ(failed_line("standard_library.cu"), 0); }
TEST_P(OrdinaryCuda, ArithmeticIntrinsicsAndNarrowAccessesWork) { EXPECT_EQ(failed_line("arithmetic.cu"), 0); }
TEST_P(OrdinaryCuda, WarpFunctionsAtomicsGroupsAndCopiesWork) { EXPECT_EQ(failed_line("collectives.cu"), 0); }
TEST_P(OrdinaryCuda, WmmaMultiplies) { EXPECT_EQ(failed_line("wmma.cu"), 0); }
TEST_P(OrdinaryCuda, BlocksOfACooperativeLaunchWaitForEachOther) { EXPECT_EQ(failed_line("whole_grid.cu"), 0); }

TEST_P(OrdinaryCuda, BlocksOfAClusterReachEachOthersStaticMemory) {
  if (!emulated() && probe_gpu().capability < 90) GTEST_SKIP() << "needs capability 90";
  EXPECT_EQ(failed_line("static_cluster.cu"), 0);
}

TEST_P(OrdinaryCuda, UnwrittenSharedMemoryHoldsEachPoisonInTurn) {
  KernelRunner runner(GetParam(), self_checking("unwritten_shared.cu"));
  std::set<int> seen;
  for (int call = 0; call < 40; ++call) {
    const std::vector<int> output = runner.call();
    ASSERT_EQ(output[0], 0);
    seen.insert(output[1]);
  }
  EXPECT_THAT(seen, testing::UnorderedElementsAre(0xFF, 0x7B, 0xFB));
}

void emulate(const Candidate& candidate) { KernelRunner("emulator", candidate).failed_line(); }

std::string probing(const std::string& body, const std::string& before = "") {
  return "#include \"expect.cuh\"\n" + before + "\n__global__ void probe(int* failed_line, int one) { " + body +
         " }\nPLAN(.block = 1)\n";
}

TEST(Emulator, ReportsAFailedExpectation) {
  EXPECT_EQ(KernelRunner("emulator", self_checking(probing("EXPECT(one == 2);"))).failed_line(), 3);
}

TEST(Emulator, DoesNotPassAWaitForTheWholeGridThatIsNotCooperative) {
  EXPECT_THAT([] { emulate(self_checking("whole_grid.cu", {{"kCooperative", 0}})); },
              faults(Outcome::crashed, ".cooperative"));
  const std::string by_flag = R"(#include "expect.cuh"
__global__ void probe(int* words, int) {
  atomicAdd(words + 1, 1);
  while (*static_cast<volatile int*>(words + 1) < 2) continue;
}
PLAN(.grid = 2))";
  EXPECT_THAT([&] { emulate(self_checking(by_flag)); }, faults(Outcome::inconclusive, ".cooperative"));
}

TEST(Emulator, NamesWhatItCannotRun) {
  EXPECT_THAT(
      [] { emulate(self_checking(probing("\n#if __CUDA_ARCH__ >= 800\nasm volatile(\"membar.gl;\");\n#endif\n"))); },
      faults(Outcome::inconclusive, "membar.gl"));
  EXPECT_THAT([] { emulate(self_checking(probing("*failed_line = __vavgs4(one, one);"))); },
              faults(Outcome::inconclusive, "__vavgs4"));
  EXPECT_THAT([] { emulate(self_checking(probing("", "#include <cuda_awbarrier_primitives.h>"))); },
              faults(Outcome::inconclusive, "<cuda_awbarrier_primitives.h>"));
}

TEST(Emulator, NamesTheHeaderAndLineOfAStrayAccessToSharedMemory) {
  const Headers headers{{"parts/stray.cuh", R"(template <typename T>
T stray(int i) {
  __shared__ T values[8];
  T* volatile start = values;
  return start[i];
})"}};
  const Candidate strays =
      self_checking(probing("*failed_line = stray<int>(7 + one);", "#include <parts/stray.cuh>"), {}, headers);
  EXPECT_THAT([&] { emulate(strays); },
              faults(Outcome::crashed, "out of bounds in parts/stray.cuh:5, called at candidate.cu:3"));
}

TEST(Emulator, DependentStepThatReadsBeforeItWaitsIsWrong) {
  const std::string source = R"(#include <hone/sync.cuh>
#include "expect.cuh"
__global__ void set_word(int* words) { words[1] = 7; }
__global__ void probe(int* failed_line) {
  const int early = *static_cast<volatile int*>(failed_line + 1);
  wait_for_previous_step();
  EXPECT(early == 7);
  EXPECT(failed_line[1] == 7);
}
HONE_PLAN(Plan& plan, const Square& io) {
  plan.launch(kernel("clear"), {}, io.b.as<int>(), 2);
  plan.launch(kernel("set_word"), {}, io.b.as<int>());
  plan.launch(kernel("probe"), {.dependent = true}, io.b.as<int>());
})";
  EXPECT_EQ(KernelRunner("emulator", self_checking(source)).failed_line(), 7);
}

TEST(Emulator, RefusesBuffersBeyondItsShareOfTheMemoryLimit) {
  const std::unique_ptr<Device> device = open_emulator({.memory_bytes = 64 * kMiB});
  std::optional<Allocation> first = device->allocate(10 * kMiB);
  EXPECT_THAT([&] { device->allocate(10 * kMiB); }, faults(Outcome::inconclusive, "limits.memory_mb"));
  EXPECT_THAT([&] { device->allocate(SIZE_MAX); }, faults(Outcome::inconclusive, "limits.memory_mb"));
  first.reset();
  EXPECT_EQ(device->allocate(10 * kMiB).span.bytes, 10 * kMiB);
}

}  // namespace
}  // namespace hone::test
