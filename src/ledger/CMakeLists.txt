hone_component(ledger PUBLIC hone_model nlohmann_json::nlohmann_json PRIVATE SQLiteCpp spdlog::spdlog)
hone_embed(ledger/schema.sql)
