#include "pool/counters.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/fixture/gpu.h"

namespace hone::test {
namespace {

constexpr const char* kRow = R"("0","k","l1tex__data_pipe_lsu_wavefronts_mem_shared.sum","","1,024")";

// Puts a stand-in for Nsight Compute first on PATH.
class CounterTool : public testing::Test {
 protected:
  void SetUp() override { setenv("PATH", (folder_.path().string() + ":" + path_).c_str(), 1); }
  void TearDown() override { setenv("PATH", path_.c_str(), 1); }

  // It writes a report unless it logs an error.
  void let_it_log(const std::string& text) {
    write_file(folder_.path() / "log", text);
    write_file(folder_.path() / "ncu", R"(#!/bin/sh
log=$(dirname "$0")/log
for word; do
  case "$word" in
    --log-file=*) cp "$log" "${word#*=}" ;;
    --export=*) grep -q ERROR "$log" || touch "${word#*=}" ;;
  esac
done
)");
    fs::permissions(folder_.path() / "ncu", fs::perms::owner_all);
  }

  Counters read_when_it_logs(const std::string& text) {
    let_it_log(text);
    return read_counters({}, "0", {.kernel = "k"});
  }

 private:
  TempDir folder_;
  std::string path_ = std::getenv("PATH");
};

TEST_F(CounterTool, MetricsAreNamedInWordsAndTheRestIsDropped) {
  const Counters counters = read_when_it_logs(fmt::format("==PROF== Connected\n{}\n", kRow));
  EXPECT_EQ(counters.text, "- shared-memory wavefronts: 1,024\n");
  EXPECT_EQ(counters.access, CounterAccess::granted);
}

TEST_F(CounterTool, EmptyResultIsAPassingFailure) {
  EXPECT_EQ(read_when_it_logs("").access, CounterAccess::failed);
  EXPECT_EQ(read_when_it_logs("==WARNING== No kernels were profiled.\n").access, CounterAccess::failed);
}

TEST_F(CounterTool, LackOfPermissionIsToldApart) {
  const Counters counters = read_when_it_logs("==ERROR== ERR_NVGPUCTRPERM\n");
  EXPECT_EQ(counters.text, "");
  EXPECT_EQ(counters.access, CounterAccess::no_permission);
  EXPECT_EQ(probe_counters(), CounterAccess::no_permission);
  EXPECT_EQ(read_samples({}, "0", {}).counters.access, CounterAccess::no_permission);
}

TEST_F(CounterTool, SamplesAreReadByOffsetWithTheirStalls) {
  let_it_log(std::string(kRow) + R"csv(,"a rule's name",""
==WARNING== Using "sections" instead.
"Kernel Name","k(float *, int)",
"Address","Source","# Samples","stall_barrier","stall_long_sb","stall_new","stall_long_sb (Not Issued)"
"0x7fd4a325d200","      MOV R1, c[0x0][0x28]","0","0","0","0","0"
"0x7fd4a325d210","      LDG.E R2, [R2.64]","3,447","0","3400","47","3170"
)csv");
  const Samples samples = read_samples({}, "0", {});
  EXPECT_EQ(samples.counters.text, "- shared-memory wavefronts: 1,024\n");
  ASSERT_EQ(samples.by_offset.size(), 1U);
  EXPECT_EQ(samples.by_offset.at(16).cost, 3447U);
  EXPECT_EQ(samples.by_offset.at(16).stalls,
            (std::map<std::string, uint64_t>{{"global memory", 3400}, {"stall_new", 47}}));
}

TEST(GpuCounters, ProbeReadsThemOrNamesALastingCause) {
  REQUIRE_GPU();
  EXPECT_NE(probe_counters(), CounterAccess::failed);
}

}  // namespace
}  // namespace hone::test
