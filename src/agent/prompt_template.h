#pragma once

#include <kainjow/mustache.hpp>
#include <string>
#include <vector>

#include "agent/prompt_files.h"

namespace hone {

// The text of prompts/NAME: the one in the working folder, else hone's own. Throws UsageError if it does not parse.
std::string read_template(const std::string& name);

// Mustache takes an empty string for true, so each text and list gets a has_NAME beside it. Nothing is escaped.
std::string render_template(const std::string& text, const kainjow::mustache::object& values);

// Each with `name`, `text`, `fence`, `language` and `read_only`.
kainjow::mustache::list file_values(const std::vector<PromptFile>& files);

}  // namespace hone
