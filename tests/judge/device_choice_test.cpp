// When `evaluator: auto` takes the emulator. The NVIDIA driver is a stub that the test builds.
#include <fmt/core.h>

#include "tests/fixture/square.h"

namespace hone::test {
namespace {

constexpr const char* kDriver = R"(
int cuDriverGetVersion(int* version) {{ return *version = {}, 0; }}
int cuInit() {{ return {}; }}
int cuDeviceGetCount(int* count) {{ return *count = 1, 0; }}
int cuGetErrorString(int result, const char** text) {{ return *text = "the stub says no", 0; }}
)";
constexpr int kStarts = 0, kOutOfMemory = 2, kNoDevice = 100;  // what cuInit returns

class DeviceChoice : public SquareTest {
 protected:
  Result try_with(const std::string& evaluator, int version, int start) {
    space_.write("driver.c", fmt::format(kDriver, version, start));
    const std::string source = space_.path("driver.c");
    const std::string library = space_.path("libcuda.so.1");
    EXPECT_EQ(run_program({"gcc", "-shared", "-fPIC", "-nostdlib", source, "-o", library}).output, "");
    space_.environment["LD_LIBRARY_PATH"] = space_.path().string();
    return space_.hone({"try", (problem_folder() / "honest.cu").string(), "--alone", "--evaluator", evaluator});
  }
};

TEST_F(DeviceChoice, DriverWithoutACardLeadsToTheEmulatorOnlyUnderAuto) {
  EXPECT_TRUE(exited(try_with("auto", 99000, kNoDevice), 0, "emulat"));
  EXPECT_TRUE(exited(try_with("gpu", 99000, kNoDevice), 1, "sees no GPU"));
}

TEST_F(DeviceChoice, CardThatCannotBeUsedIsAnError) {
  EXPECT_TRUE(exited(try_with("auto", 11080, kStarts), 1, "cannot use a GPU"));
  EXPECT_TRUE(exited(try_with("auto", 99000, kOutOfMemory), 1, "the stub says no"));
  EXPECT_TRUE(history().empty());
}

}  // namespace
}  // namespace hone::test
