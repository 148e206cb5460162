// The conditions under which a GPU is timed.
#include "device/device.h"
#include "tests/fixture/gpu.h"
#include "tests/fixture/judge.h"
#include "tests/fixture/square.h"

namespace hone::test {
namespace {

using GpuConditions = SquareTest;

TEST_F(GpuConditions, TimedCallsFindTheCacheColdAndTheClockIsRecorded) {
  REQUIRE_GPU();
  const ShapeResult result = JudgeFixture("gpu").judge(candidate("slow_when_cold")).shapes.at(0);
  EXPECT_GT(result.time, Micros(900));
  EXPECT_GT(result.clock_mhz, 0);
}

TEST_F(GpuConditions, AnotherProcessOnTheCardIsNoticed) {
  REQUIRE_GPU();
  const std::unique_ptr<Device> device = open_gpu();
  EXPECT_FALSE(device->is_contended());
  space_.write("spins.cu", candidate_source("spins"));
  const auto neighbour = space_.start({"try", "spins.cu", "--alone", "--evaluator", "gpu"});
  EXPECT_TRUE(eventually([&] { return device->is_contended(); }, Seconds(30)));
}

}  // namespace
}  // namespace hone::test
