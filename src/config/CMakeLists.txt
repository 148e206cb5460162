hone_component(config PUBLIC hone_model PRIVATE yaml-cpp)
