hone_component(board PUBLIC hone_export hone_judge hone_ledger
               PRIVATE CURL::libcurl nlohmann_json::nlohmann_json spdlog::spdlog)
