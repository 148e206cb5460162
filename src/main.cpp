#include "cli/main.h"

#include "cli/roles.h"

int main(int argc, char** argv) {
  if (const std::optional<int> status = hone::serve_internal_role(argc, argv)) return *status;
  return hone::cli::main(argc, argv);
}
