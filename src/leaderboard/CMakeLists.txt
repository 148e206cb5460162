hone_component(leaderboard PUBLIC hone_evaluate hone_ledger
               PRIVATE hone_compile hone_config hone_judge CURL::libcurl nlohmann_json::nlohmann_json spdlog::spdlog)
hone_embed(leaderboard/compare.py)
foreach(part __init__ cuda schedule compiler solver function)
  hone_embed(leaderboard/runtime/${part}.py)
endforeach()
