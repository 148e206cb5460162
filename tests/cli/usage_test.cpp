#include <gmock/gmock.h>

#include "tests/fixture/workspace.h"

namespace hone::test {
namespace {

using testing::HasSubstr;

TEST(Usage, MistypedCommandNamesTheNearestOne) {
  const Result result = Workspace().hone({"histroy"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr(R"(did you mean "history")"));
}

}  // namespace
}  // namespace hone::test
