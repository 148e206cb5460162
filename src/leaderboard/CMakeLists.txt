hone_component(leaderboard PUBLIC hone_evaluate hone_ledger
               PRIVATE hone_compile hone_config hone_judge CURL::libcurl nlohmann_json::nlohmann_json spdlog::spdlog)
hone_embed(leaderboard/compare.py)
hone_embed(launcher/launcher.cpp)
foreach(part __init__ cuda cache schedule compiler solver function extension board)
  hone_embed(leaderboard/runtime/${part}.py)
endforeach()
