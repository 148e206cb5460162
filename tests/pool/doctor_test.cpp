#include "commands/doctor.h"

#include <gmock/gmock.h>
#include <linux/magic.h>

#include "compile/toolkit.h"
#include "tests/fixture/workspace.h"

namespace hone::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class Doctor : public testing::Test {
 protected:
  Doctor() {
    space_.environment["CUDA_VISIBLE_DEVICES"] = "";
    space_.environment["HONE_PYTHON"] = "/absent/python";  // importing PyTorch is slow
  }

  // The status and the detail of each check.
  std::map<std::string, std::string> rows(const std::string& evaluator, int status) const {
    const Result result = space_.hone({"doctor", "--json", "--evaluator", evaluator});
    EXPECT_EQ(result.status, status) << result;
    std::map<std::string, std::string> found;
    for (const auto& row : result.json()) {
      found[row["check"]] = row["status"].get<std::string>() + ": " + row["detail"].get<std::string>();
    }
    return found;
  }

  Workspace space_;
};

TEST_F(Doctor, PopcornIsNeededOnlyWhereTheSettingsUseIt) {
  space_.environment["PATH"] = "/usr/bin:/bin";
  auto found = rows("auto", 0);
  EXPECT_THAT(found["popcorn"], StartsWith("missing: popcorn is not installed"));
  EXPECT_THAT(found["gpu"], StartsWith("missing"));
  EXPECT_THAT(found["emulator"], StartsWith("ok"));
  EXPECT_THAT(found["ledger"], StartsWith("ok"));
  EXPECT_THAT(rows("popcorn", 1)["popcorn"], StartsWith("error"));
}

TEST_F(Doctor, CompilerThatOnlyKnowsItsVersionIsAnErrorWithoutAGpu) {
  space_.write("bin/g++", "#!/bin/sh\ncase $1 in -print*|-dump*) exec " + host_compiler().program.string() +
                              " \"$@\";; esac\necho 'error: no cc1plus' >&2; exit 1\n");
  fs::permissions(space_.path("bin/g++"), fs::perms::owner_all);
  space_.environment["PATH"] = space_.path("bin").string() + ":/usr/bin:/bin";
  auto found = rows("auto", 1);
  EXPECT_THAT(found["emulator"], AllOf(StartsWith("error"), HasSubstr("g++")));
  EXPECT_THAT(found["nvrtc"], StartsWith("ok"));
}

TEST_F(Doctor, CardWithAnOldDriverIsAnError) {
  space_.write("driver.c",
               "int cuDriverGetVersion(int* version) { return *version = 11080, 0; }\n"
               "int cuInit() { return 0; }\n"
               "int cuDeviceGetCount(int* count) { return *count = 1, 0; }\n");
  ASSERT_EQ(run_program({"gcc", "-shared", "-fPIC", space_.path("driver.c"), "-o", space_.path("libcuda.so.1")}).status,
            0);
  space_.environment["LD_LIBRARY_PATH"] = space_.path();
  EXPECT_THAT(rows("auto", 1)["gpu"], AllOf(StartsWith("error"), HasSubstr("upgrade the driver")));
}

TEST(NetworkFileSystem, IsToldFromALocalOne) {
  EXPECT_EQ(network_file_system(NFS_SUPER_MAGIC), "NFS");
  EXPECT_EQ(network_file_system(EXT4_SUPER_MAGIC), std::nullopt);
}

}  // namespace
}  // namespace hone::test
