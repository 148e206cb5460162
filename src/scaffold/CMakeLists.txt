hone_component(scaffold PUBLIC hone_model PRIVATE hone_config yaml-cpp nlohmann_json::nlohmann_json)
hone_embed(scaffold/survey.py)
