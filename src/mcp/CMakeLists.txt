hone_component(mcp PUBLIC hone_core PRIVATE nlohmann_json::nlohmann_json)
