hone_component(pool PUBLIC hone_worker PRIVATE hone_compile spdlog::spdlog)

# A hash of the sources that a worker runs, so that two machines can tell whether they have the same hone.
set(patterns "")
foreach(folder support core executor device measure worker pool)
  foreach(extension h cpp py)
    list(APPEND patterns ${PROJECT_SOURCE_DIR}/src/${folder}/*.${extension})
  endforeach()
endforeach()
file(GLOB_RECURSE worker_sources CONFIGURE_DEPENDS ${patterns})
set(hash_file ${PROJECT_BINARY_DIR}/generated/pool/source_hash.inc)
add_custom_command(OUTPUT ${hash_file} DEPENDS ${worker_sources} source_hash.cmake VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DFILES=${worker_sources}" -DOUTPUT=${hash_file}
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/source_hash.cmake)
target_sources(hone_pool PRIVATE ${hash_file})
