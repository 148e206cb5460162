hone_component(support PUBLIC fmt::fmt Threads::Threads 
               PRIVATE Boost::headers ICU::uc nlohmann_json::nlohmann_json PkgConfig::seccomp PkgConfig::xxhash ${CMAKE_DL_LIBS})
set_source_files_properties(paths.cpp PROPERTIES COMPILE_DEFINITIONS
                            "HONE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";HONE_VERSION=\"${PROJECT_VERSION}\"")
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)  # see .clang-tidy here
  set_source_files_properties(diff.cpp PROPERTIES COMPILE_OPTIONS "-fdelayed-template-parsing;-w")
endif()
hone_embed(support/python_host.py)
