hone_component(support PUBLIC fmt::fmt Threads::Threads PRIVATE PkgConfig::seccomp PkgConfig::xxhash ${CMAKE_DL_LIBS})
set_source_files_properties(paths.cpp PROPERTIES COMPILE_DEFINITIONS
                            "HONE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";HONE_VERSION=\"${PROJECT_VERSION}\"")
