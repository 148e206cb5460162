hone_component(llm PUBLIC hone_core PRIVATE CURL::libcurl nlohmann_json::nlohmann_json spdlog::spdlog)
