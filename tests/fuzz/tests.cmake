# An ordinary build compiles it too, so that it cannot rot.
add_library(fuzz_parsers OBJECT ${CMAKE_CURRENT_LIST_DIR}/parsers.cpp)
target_link_libraries(fuzz_parsers PUBLIC hone_board hone_llm hone_mcp hone_search hone_settings)
if(HONE_FUZZ)
  add_executable(hone_fuzz)
  target_link_libraries(hone_fuzz PRIVATE fuzz_parsers)
  target_link_options(hone_fuzz PRIVATE -fsanitize=fuzzer)
endif()
