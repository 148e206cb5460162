#pragma once

#include "core/episode.h"

namespace hone {

// A tool as the model APIs and MCP list it. They differ in the key of its schema.
template <typename AnyJson>
AnyJson tool_json(const Tool& tool, const char* schema_key = "parameters") {
  return {{"name", tool.name}, {"description", tool.description}, {schema_key, AnyJson::parse(tool.schema)}};
}

}  // namespace hone
