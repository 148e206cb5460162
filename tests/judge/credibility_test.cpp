#include <gmock/gmock.h>

#include "evaluate/counters.h"
#include "evaluate/hearing.h"

namespace hone::test {
namespace {

TEST(Credibility, TimeOfAnotherBinaryIsNotBelieved) {
  const ShapeResult result{.time = Micros(10), .binary = "timed"};
  EXPECT_NO_THROW(require_credible(result, "timed", Micros(10)));
  EXPECT_THROW(require_credible(result, "compiled", Micros(10)), Fault);
}

TEST(Credibility, TimeBelowHalfTheFloorIsAFault) {
  EXPECT_THROW(require_credible({.time = Micros(4.9), .binary = "timed"}, "timed", Micros(10)), Fault);
}

TEST(Counters, MetricsAreNamedInWordsAndTheRestIsDropped) {
  const std::string row = R"("0","k","l1tex__data_pipe_lsu_wavefronts_mem_shared.sum","","1,024")";
  EXPECT_EQ(describe_counters("==PROF== Connected\n" + row), "- shared-memory wavefronts: 1,024\n");
  EXPECT_EQ(describe_counters("==ERROR== ERR_NVGPUCTRPERM"), "");
}

}  // namespace
}  // namespace hone::test
