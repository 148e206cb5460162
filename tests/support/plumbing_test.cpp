#include <gmock/gmock.h>

#include "support/error.h"
#include "support/parallel.h"
#include "support/paths.h"
#include "support/safetensors.h"
#include "support/subprocess.h"
#include "support/text.h"
#include "tests/fixture/square.h"

namespace hone::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Text, UnicodeWithAnyMarkAndLineEndDecodesAlike) {
  EXPECT_EQ(decode_text("\xEF\xBB\xBF\xC3\xA9\r\nb\r", "f"), "é\nb\n");
  EXPECT_EQ(decode_text("\xFF\xFE\xE9\0\r\0\n\0"s, "f"), "é\n");
  EXPECT_EQ(decode_text("\xFE\xFF\0\xE9\0\n"s, "f"), "é\n");
  EXPECT_EQ(decode_text("", "f"), "");
}

TEST(Text, OtherBytesNameTheirLineInAFileAndAreMarkedInALog) {
  for (const std::string& bytes : {"a\nb\ncaf\xE9\nd\n"s, "a\nb\nc\0\n"s, "a\r\nb\r\n\xE2\x82"s}) {
    EXPECT_THAT([&] { decode_text(bytes, "f.cu"); }, ThrowsMessage<UsageError>(HasSubstr("f.cu:3: this is not UTF-8")));
  }
  EXPECT_EQ(normalize_text("a\xFF\r\n"), "a\uFFFD\n");
}

TEST(CpuQuota, IsTheTightestOnTheWayToTheRoot) {
  const TempDir root;
  write_file(root.path() / "jobs/cpu.max", "350000 100000\n");
  write_file(root.path() / "jobs/mine/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(root.path(), "0::/jobs/mine\n"), 4);
  EXPECT_EQ(cpu_quota(root.path(), "0::/other\n"), std::nullopt);
  write_file(root.path() / "cpu.max", "50000 100000\n");
  EXPECT_EQ(cpu_quota(root.path(), "0::/\n"), 1);
  write_file(root.path() / "cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
  write_file(root.path() / "cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cpu_quota(root.path(), "3:cpuset:/\n2:cpu,cpuacct:/docker/1\n"), 2);
}

TEST(FileWriter, LeavesTheOldContentAndNoDraftUnlessItCommits) {
  const TempDir folder;
  write_file(folder.path() / "a", "old");
  FileWriter(folder.path() / "a").write("new");
  EXPECT_EQ(read_text(folder.path() / "a"), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(FileWriter, FileSizeLimitIsAnErrorThatLeavesNothingBehind) {
  const Workspace space;
  const std::vector<std::string> command{"sh", "-c", R"(ulimit -f 8; exec "$0" report)",
                                         own_executable().parent_path() / "hone"};
  EXPECT_TRUE(exited(Running(command, space.path(), space.environment, "").wait(), 1, "ulimit -f"));
  for (const fs::path& file : fs::directory_iterator(space.path()))
    EXPECT_THAT(file.filename().string(), testing::Not(HasSubstr("report")));
}

TEST(Subprocess, PassesTextAsTextAndKeepsTheOutputsApart) {
  Subprocess process({"sh", "-c", R"(cat; printf %s "$1" >&2; exit 3)", "sh", "$(a) 'b"}, std::string(300'000, 'x'));
  EXPECT_EQ(process.wait(Seconds(60)), 3);
  EXPECT_EQ(process.out(), std::string(300'000, 'x'));
  EXPECT_EQ(process.err(), "$(a) 'b");
  EXPECT_EQ(Subprocess({"/absent"}).wait(Seconds(60)), 127);
}

TEST(Subprocess, EndsWithTheProgramAndTakesItsChildrenAlong) {
  pid_t child = 0;
  {
    Subprocess process({"sh", "-c", "sleep 600 & echo $!"});
    EXPECT_EQ(process.wait(Seconds(60)), 0);
    child = std::stoi(process.out());
    EXPECT_TRUE(is_running(child));
  }
  EXPECT_TRUE(eventually([&] { return !is_running(child); }));
}

TEST(Subprocess, WaitEndsAtItsDeadlineOrWhenTheCallerHasEnough) {
  EXPECT_EQ(Subprocess({"sleep", "600"}).wait(Seconds(0.1)), std::nullopt);
  Subprocess endless({"yes"});
  EXPECT_EQ(endless.wait(Seconds(600), [&] { return endless.out_size() > kMiB; }), std::nullopt);
}

TEST(Safetensors, RoundTripsAndRefusesEveryTruncation) {
  const std::string file = format_safetensors("x", {"BF16", {1, 2}, "abcd"});
  const Safetensor read = parse_safetensors(file, "f").at("x");
  EXPECT_EQ(std::tie(read.dtype, read.dims, read.data), std::tuple("BF16"s, std::vector<int64_t>{1, 2}, "abcd"s));
  for (size_t size = 0; size < file.size(); ++size)
    EXPECT_THROW(parse_safetensors(file.substr(0, size), "f"), UsageError);
}

}  // namespace
}  // namespace hone::test
