hone_component(ledger PUBLIC hone_model nlohmann_json::nlohmann_json PRIVATE SQLiteCpp)
hone_embed(ledger/schema.sql)
