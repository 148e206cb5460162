hone_component(search PUBLIC hone_tools PRIVATE spdlog::spdlog)
