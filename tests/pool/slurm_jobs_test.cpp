// What other versions and set-ups of Slurm answer than the one in tests/slurm.
#include <gmock/gmock.h>

#include "pool/slurm/jobs.h"
#include "support/text.h"
#include "tests/fixture/workspace.h"
#include "tests/pool/stand_ins.h"

namespace hone::test {
namespace {

using testing::HasSubstr;

class SlurmJobs : public testing::Test {
 protected:
  SlurmJobs() {
    programs_.add("sbatch", "echo >>submitted; echo \"$(wc -l <submitted);b\"; echo 'sbatch: a warning' >&2");
    programs_.add("scancel", "echo \"$@\" >>cancelled");
  }

  // Every job is in this state, in a hidden partition of the cluster b.
  void list_as(const std::string& columns) const {
    programs_.add("squeue", fmt::format("echo >>polls; [[ \"$*\" = *--clusters=b* && \"$*\" = *--all* ]] || exit 0\n"
                                        "echo 'CLUSTER: b'; seq -f '%g |{}' $(wc -l <submitted)",
                                        columns));
  }

  [[nodiscard]] size_t count(const std::string& name) const { return split_lines(programs_.read(name)).size(); }

  StandIns programs_;
};

TEST_F(SlurmJobs, HiddenJobOnAnotherClusterIsSubmittedOnceAndCancelledThere) {
  list_as("RUNNING|0:0|None");
  {
    const slurm::Jobs jobs({}, "name", "");
    ASSERT_TRUE(eventually([&] { return count("polls") >= 2; }));
  }
  EXPECT_EQ(count("submitted"), 1U);
  EXPECT_EQ(programs_.read("cancelled"), "--clusters=b --name=name\n");
}

TEST_F(SlurmJobs, JobsThatVanishAreCancelledAndNotReplacedForEver) {
  programs_.add("squeue", "echo >>polls");
  slurm::Jobs jobs({}, "name", "");
  ASSERT_TRUE(eventually([&] { return jobs.expect_change(), count("polls") >= 5; }));
  EXPECT_TRUE(jobs.standing().failing);
  EXPECT_EQ(count("submitted"), 3U);
  EXPECT_THAT(programs_.read("cancelled"), HasSubstr("--name=name 3\n"));
}

TEST_F(SlurmJobs, FailureIsExplainedInEitherFormOfExitCode) {
  for (const auto& [columns, advice] : std::map<std::string, std::string>{{"FAILED|127:0|x", "slurm.program"},
                                                                          {"FAILED|32512|x", "slurm.program"},
                                                                          {"FAILED|126:0|x", "slurm.program"},
                                                                          {"FAILED|3:0|x", "slurm.address"},
                                                                          {"FAILED|0:3|x", "--output"},
                                                                          {"OUT_OF_MEMORY|0:125|x", "OUT_OF_MEMORY"}}) {
    list_as(columns);
    const slurm::Jobs jobs({}, "name", "");
    ASSERT_TRUE(eventually([&] { return !jobs.standing().news.empty(); }));
    EXPECT_THAT(jobs.standing().news, HasSubstr(advice)) << columns;
  }
}

}  // namespace
}  // namespace hone::test
