hone_component(cli PUBLIC hone_commands nlohmann_json::nlohmann_json PRIVATE hone_mcp hone_web CLI11::CLI11 spdlog::spdlog)

file(GLOB commands CONFIGURE_DEPENDS commands/*.cpp)
list(TRANSFORM commands REPLACE "^.*/([a-z]+)\\.cpp$" "HONE_COMMAND(\\1)")
list(JOIN commands "\n" commands)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/cli/commands.inc CONTENT "${commands}\n")
