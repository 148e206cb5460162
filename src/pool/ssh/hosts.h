#pragma once

#include <memory>

#include "core/settings.h"
#include "pool/pool.h"

namespace hone::ssh {

// The cards of the hosts in `settings.workers`, in that order and each on a connection of its own, or one emulator on
// each host. It logs in to every host now, and throws Error if none lets it. A connection that is lost is made again.
std::unique_ptr<WorkerSource> open_hosts(const Settings& settings, bool emulated);

}  // namespace hone::ssh
