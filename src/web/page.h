#pragma once

#include "ledger/json.h"

namespace hone::web {

// The dashboard as one HTML file that loads nothing else. Without `data` it asks the server that it came from.
// `command` is what its hints tell the user to type, with {} for the subcommand.
std::string page(const std::string& command, const Json& data = {});

// The page with the ledger inside: the tree of each bench, and the latest `count` attempts. Prompts, replies and logs
// are kept for those on a tree and the last 300.
std::string report(const Ledger& ledger, const std::string& command, int64_t count);

// Whether a file that starts so is a report.
bool is_report(const std::string& head);

}  // namespace hone::web
