pkg_check_modules(cmark REQUIRED libcmark-gfm)
list(FILTER cmark_LINK_LIBRARIES EXCLUDE REGEX extensions)  # they are another package, and fences need none
hone_component(agent PUBLIC hone_ledger PRIVATE hone_problem ${cmark_LINK_LIBRARIES})
target_include_directories(hone_agent SYSTEM PRIVATE ${cmark_INCLUDE_DIRS})
