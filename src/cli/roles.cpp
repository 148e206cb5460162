#include "cli/roles.h"

#include <string_view>

#include "compile/job.h"
#include "device/device.h"
#include "pool/cards.h"
#include "pool/slurm/agent.h"
#include "pool/ssh/agent.h"
#include "support/subprocess.h"
#include "worker/serve.h"

namespace hone {

std::optional<int> serve_internal_role(int argc, char** argv) {
  if (argc != 3 || std::string_view(argv[1]) != "internal") return std::nullopt;
  const std::string_view role = argv[2];
  if (role == "subprocess") return serve_subprocess();
  if (role == "compile") return serve_compile();
  if (role == "emulate") return serve_emulation();
  if (role == "worker") return serve_worker();
  if (role == "count-cards") return serve_card_count();
  if (role == "agent") return slurm::serve_agent();
  if (role == "relay") return ssh::serve_agent();
  return std::nullopt;
}

}  // namespace hone
