hone_component(config PUBLIC hone_model PRIVATE yaml-cpp nlohmann_json::nlohmann_json)
