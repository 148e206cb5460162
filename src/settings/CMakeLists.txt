hone_component(settings PUBLIC hone_core PRIVATE PkgConfig::yaml nlohmann_json::nlohmann_json)
