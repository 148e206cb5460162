hone_component(tools PUBLIC hone_agent PRIVATE nlohmann_json::nlohmann_json)
