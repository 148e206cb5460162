hone_component(support PUBLIC fmt::fmt Threads::Threads PRIVATE PkgConfig::seccomp PkgConfig::xxhash ${CMAKE_DL_LIBS})
hone_component(model PUBLIC hone_support)
hone_component(config PUBLIC hone_model PRIVATE yaml-cpp)
hone_component(compile PUBLIC hone_model PRIVATE cuda_headers)
hone_component(device PUBLIC hone_model PRIVATE hone_compile cuda_headers Boost::context)
hone_component(judge PUBLIC hone_device PRIVATE Boost::headers)
hone_component(evaluate PUBLIC hone_model PRIVATE hone_compile hone_judge nlohmann_json::nlohmann_json spdlog::spdlog)
hone_component(ledger PUBLIC hone_model PRIVATE SQLiteCpp nlohmann_json::nlohmann_json)
hone_component(llm PUBLIC hone_model PRIVATE CURL::libcurl nlohmann_json::nlohmann_json spdlog::spdlog)
hone_component(search PUBLIC hone_ledger)
hone_component(leaderboard PUBLIC hone_model PRIVATE hone_compile)
hone_component(cli PUBLIC hone_config hone_evaluate hone_leaderboard hone_llm hone_search nlohmann_json::nlohmann_json
               PRIVATE hone_compile CLI11::CLI11 spdlog::spdlog)

hone_embed(leaderboard/runtime.py)
hone_embed(ledger/schema.sql)

target_include_directories(hone_device PRIVATE ${PROJECT_SOURCE_DIR}/kernels/include)
target_compile_options(hone_device PRIVATE -O2)  # the emulator's scheduler and matrix products
set_source_files_properties(compile/toolkit.cpp PROPERTIES COMPILE_DEFINITIONS HONE_CUDA_ROOT="${HONE_CUDA_ROOT}")
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
                            "HONE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";HONE_VERSION=\"${PROJECT_VERSION}\"")

add_executable(hone main.cpp)
target_link_libraries(hone PRIVATE hone_cli)
