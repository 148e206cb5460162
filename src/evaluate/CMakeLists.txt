hone_component(evaluate PUBLIC hone_model PRIVATE hone_compile hone_judge nlohmann_json::nlohmann_json spdlog::spdlog)
