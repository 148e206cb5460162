// What hone says of drivers and cards that it cannot use. The driver is a stub that the test builds.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "compile/toolkit.h"
#include "core/no_gpu_error.h"
#include "device/device.h"
#include "support/paths.h"
#include "support/process.h"
#include "support/text.h"

namespace hone::test {
namespace {

struct Machine {
  int driver = 13000, start_result = 0, cards = 1, capability = 90;
};

constexpr const char* kStub = R"(
#define SUCCEED(name) int name() {{ return 0; }}
int cuDriverGetVersion(int* version) {{ return *version = {0}, 0; }}
int cuInit() {{ return {1}; }}
int cuDeviceGetCount(int* count) {{ return *count = {2}, 0; }}
int cuGetErrorString(int result, const char** text) {{ return *text = "the stub says no", 0; }}
int cuDeviceGetAttribute(int* value, int which) {{ return *value = which == 75 ? {3} / 10 : which == 76 ? {3} % 10 : 1, 0; }}
SUCCEED(cuEventElapsedTime)
#if {0} >= 12080
SUCCEED(cuEventElapsedTime_v2)
#endif
)";

// Every other function that hone imports succeeds and does nothing. A driver before CUDA 12 has none of them.
std::string stub_source(const Machine& machine) {
  std::string source = fmt::format(kStub, machine.driver, machine.start_result, machine.cards, machine.capability);
  if (machine.driver < 12000) return source;
  for (const std::string& line : split_lines(read_text(data_root() / "src/executor/driver.h"))) {
    constexpr std::string_view kImport = "  HONE_IMPORT(library, ";
    if (!line.starts_with(kImport)) continue;
    const std::string name = line.substr(kImport.size(), line.find(')') - kImport.size());
    if (!contains(source, "int " + name + "(")) source += fmt::format("SUCCEED({0}) SUCCEED({0}_v2)\n", name);
  }
  return source;
}

// A process keeps the driver that it has loaded, so this runs in one of its own, and prints what happens.
[[noreturn]] void open_gpu_of(const Machine& machine) {
  {
    const TempDir folder;
    const std::string source = folder.path() / "stub.c", library = folder.path() / "stub.so";
    write_file(source, stub_source(machine));
    fmt::print(stderr, "{}",
               run_program({"gcc", "-shared", "-fPIC", "-nostdlib", "-Wl,-soname,libcuda.so.1", source, "-o", library})
                   .output);
    const SharedLibrary stub({library});  // is found by its soname from here on
  }
  try {
    fmt::print(stderr, "opened capability {}", open_gpu()->info().capability);
  } catch (const NoGpuError& error) {
    fmt::print(stderr, "no GPU: {}", error.what());
  } catch (const Error& error) {
    fmt::print(stderr, "unusable: {}", error.what());
  }
  std::_Exit(0);
}

TEST(DriverDeathTest, TellsAMissingCardFromOneThatCannotBeUsed) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const int built_for = nvrtc_version().major * 1000;
  const auto exits = testing::ExitedWithCode(0);
  EXPECT_EXIT(open_gpu_of({.driver = built_for}), exits, "opened capability 90");
  EXPECT_EXIT(open_gpu_of({.start_result = 100}), exits, "no GPU: .*sees no GPU");
  EXPECT_EXIT(open_gpu_of({.driver = 11080, .cards = 0}), exits, "no GPU: .*sees no GPU");
  EXPECT_EXIT(open_gpu_of({.start_result = 34}), exits, "no GPU: .*stub");
  EXPECT_EXIT(open_gpu_of({.start_result = 803}), exits, "unusable: .*the stub says no");
  EXPECT_EXIT(open_gpu_of({.driver = 11080}), exits, "unusable: .*CUDA 11.8.*upgrade the driver");
  EXPECT_EXIT(open_gpu_of({.driver = 12040}), exits,
              built_for > 12000 ? "unusable: .*CUDA 12.4.*upgrade the driver" : "opened");
  EXPECT_EXIT(open_gpu_of({.capability = 75}), exits, "unusable: .*capability 7.5.*8.0");
}

TEST(Toolkit, RefusesACardThatNvrtcDoesNotKnow) {
  EXPECT_NO_THROW(require_usable({.capability = 90, .driver_version = 13000}));
  EXPECT_THAT([] { require_usable({.capability = 990, .driver_version = 13000}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("cannot compile for sm_990a")));
}

}  // namespace
}  // namespace hone::test
