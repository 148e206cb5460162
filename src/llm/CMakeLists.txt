hone_component(llm PUBLIC hone_core PRIVATE hone_mcp CURL::libcurl nlohmann_json::nlohmann_json spdlog::spdlog)
