hone_component(ledger PUBLIC hone_model PRIVATE SQLiteCpp nlohmann_json::nlohmann_json)
hone_embed(ledger/schema.sql)
