hone_component(judge PUBLIC hone_device PRIVATE Boost::headers nlohmann_json::nlohmann_json)
hone_embed(judge/torch_reference.py)
