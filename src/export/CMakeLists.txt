hone_component(export PUBLIC hone_core PRIVATE hone_judge hone_problem nlohmann_json::nlohmann_json spdlog::spdlog)
hone_embed(export/compare.py)
hone_embed(export/launcher/launcher.cpp)
hone_embed(export/plan_format.cuh ${PROJECT_SOURCE_DIR}/kernels/include/hone/plan_format.cuh)
hone_embed_python(export/runtime)

add_subdirectory(launcher)
