hone_component(judge PUBLIC hone_compile hone_pool PRIVATE spdlog::spdlog)
