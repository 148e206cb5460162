#include <gmock/gmock.h>

#include "cli/roles.h"

int main(int argc, char** argv) {
  if (const std::optional<int> status = hone::serve_internal_role(argc, argv)) return *status;
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
