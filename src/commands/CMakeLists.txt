hone_component(commands PUBLIC hone_board hone_llm hone_problem hone_search hone_settings
               PRIVATE nlohmann_json::nlohmann_json spdlog::spdlog)
