# From the bottom up: a folder may depend only on those before it.
foreach(folder support core settings ledger problem compile executor device measure worker pool judge export board mcp llm agent
               tools search commands web cli)
  add_subdirectory(${folder})
endforeach()

add_executable(hone main.cpp)
target_link_libraries(hone PRIVATE hone_cli)
add_dependencies(hone hone_torch)
