hone_component(problem PUBLIC hone_core PRIVATE hone_settings nlohmann_json::nlohmann_json)
hone_embed_python(problem/hone_import)
