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

  Counters read_when_it_logs(const std::string& text) {
    write_file(folder_.path() / "log", text);
    write_file(folder_.path() / "ncu", R"(#!/bin/sh
for word; do
  case "$word" in --log-file=*) cp "$(dirname "$0")/log" "${word#*=}" ;; esac
done
)");
    fs::permissions(folder_.path() / "ncu", fs::perms::owner_all);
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
}

TEST(GpuCounters, ProbeReadsThemOrNamesALastingCause) {
  REQUIRE_GPU();
  EXPECT_NE(probe_counters(), CounterAccess::failed);
}

}  // namespace
}  // namespace hone::test
