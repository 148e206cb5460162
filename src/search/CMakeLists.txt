hone_component(search PUBLIC hone_agent hone_ledger PRIVATE spdlog::spdlog)
