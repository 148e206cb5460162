hone_component(measure PUBLIC hone_device PRIVATE Boost::headers nlohmann_json::nlohmann_json)
hone_embed(measure/torch_baseline.py)
hone_embed(measure/torch_reference.py)
hone_embed(measure/torch_stress.py)
