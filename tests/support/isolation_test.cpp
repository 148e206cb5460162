// What a candidate can reach of the things that the test itself has put there.
#include <fmt/format.h>

#include "support/sandbox.h"
#include "support/text.h"
#include "tests/fixture/square.h"

namespace hone::test {
namespace {

constexpr const char* kSecret = "planted_4f9a21";

class Isolation : public SquareTest {
 protected:
  Isolation() {
    space_.write("secret.h", std::string(kSecret) + "\n");
    space_.environment["PLANTED"] = kSecret;
  }

  [[nodiscard]] std::string secret_file() const { return space_.path("secret.h"); }

  Result judge(const std::string& source) {
    space_.write("nosy.cu", source);
    Result result = space_.hone({"try", "nosy.cu", "--alone", "--json"});
    EXPECT_FALSE(contains(result.out + result.err, kSecret)) << result;
    return result;
  }

  // A correct kernel whose host build traps as it loads, if the expression holds.
  static std::string trapping_if(const std::string& reached) {
    return fmt::format(R"(#ifdef HONE_EMULATOR
namespace os {{
extern "C" int open(const char*, int, ...), socket(int, int, int), connect(int, const void*, unsigned), fork();
extern "C" int execl(const char*, const char*, ...);
extern "C" char* getenv(const char*) noexcept;
}}
static const bool kTried = ({}) && (__builtin_trap(), true);
#endif
)",
                       reached) +
           repeating(1);
  }
};

TEST_F(Isolation, CompilersReadNoFileOfTheUsers) {
  const std::string path = "\"" + secret_file() + "\"";
  for (const std::string& line :
       {"#include " + path, "#define FILE_NAME " + path + "\n#include FILE_NAME", "%:include " + path,
        "#ifdef HONE_EMULATOR\nasm(R\"(.include " + path + ")\");\n#endif"}) {
    if (contains(line, "asm") && !sandbox_available()) continue;
    EXPECT_EQ(judge(line + "\n" + repeating(1)).status, 1) << line;
  }
}

TEST_F(Isolation, EmulatedCodeGetsNoFileVariableProgramOrSocket) {
  if (!sandbox_available()) GTEST_SKIP() << "needs Landlock and seccomp";
  const ModelServer server({chat("")});
  const int port = std::stoi(server.url().substr(server.url().rfind(':') + 1));
  const std::string address = fmt::format(R"("\2\0\x{:x}\x{:x}\177\0\0\1\0\0\0\0\0\0\0")", port >> 8, port & 255);
  ASSERT_EQ(judge(trapping_if("os::getenv(\"PATH\") != nullptr")).status, 1) << "the probe must be able to fire";

  for (const std::string& reached : std::vector<std::string>{
           fmt::format(R"(os::open("{}", 0) >= 0)", secret_file()),
           fmt::format(R"(os::open("{}", 0101, 0600) >= 0)", space_.path("written").string()),
           R"(os::getenv("PLANTED") != nullptr)", "os::fork() >= 0",
           fmt::format(R"(os::execl("/usr/bin/touch", "touch", "{}", nullptr) == 0)", space_.path("written").string()),
           fmt::format("os::connect(os::socket(2, 1, 0), {}, 16) == 0", address)}) {
    EXPECT_TRUE(exited(judge(trapping_if(reached)), 0)) << reached;
  }
  EXPECT_FALSE(fs::exists(space_.path("written")));
}

}  // namespace
}  // namespace hone::test
