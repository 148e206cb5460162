hone_component(llm PUBLIC hone_model PRIVATE CURL::libcurl nlohmann_json::nlohmann_json spdlog::spdlog)
