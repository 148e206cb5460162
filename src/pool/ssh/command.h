#pragma once

#include <string>
#include <vector>

#include "core/worker_settings.h"
#include "support/process.h"

namespace hone::ssh {

// Whether a connection may run through one that the user has open already (ssh's ControlPath).
enum class Sharing { allowed, refused };

// The ssh command that runs hone's agent on a host. It never asks the user anything, and forwards nothing.
std::vector<std::string> agent_command(const SshHost& host, Seconds silence, Sharing sharing);

// The user's environment, which a ProxyCommand may need, without the variables that their SendEnv would send.
Environment environment_for(const std::vector<std::string>& command);

// For advice: "-p 2222 ada@host", as ssh and ssh-copy-id take it.
std::string login_words(const SshHost& host);

}  // namespace hone::ssh
