#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "problem/scaffold.h"

namespace hone {

// The text of a module in hone_import/.
std::string importer_module(const std::string& name);

// Calls serve() of such a module, in the user's Python where `modules` can be imported too.
// `request` gains hone's types. Code that is `traced` gets the user's whole environment, and needs a current PyTorch.
nlohmann::json ask_importer(const std::string& name, nlohmann::ordered_json request, bool traced,
                            std::map<std::string, std::string> modules = {});

// From what an importer answers for one problem.
Draft draft_from_reply(const std::string& name, const nlohmann::json& reply);

}  // namespace hone
