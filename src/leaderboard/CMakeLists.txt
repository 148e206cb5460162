hone_component(leaderboard PUBLIC hone_model PRIVATE hone_compile)
hone_embed(leaderboard/runtime.py)
