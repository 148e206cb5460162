# The worker and a package's library link the same objects. That library may need nothing but libstdc++.
hone_component(executor PUBLIC hone_core cuda_headers)
set_target_properties(hone_executor PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(hone_torch MODULE torch/library.cpp torch/operator.cpp ../core/device_info.cpp ../core/program.cpp
                              ../support/library.cpp $<TARGET_OBJECTS:hone_executor>)
target_include_directories(hone_torch PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(hone_torch PRIVATE cuda_headers ${CMAKE_DL_LIBS})
target_link_options(hone_torch PRIVATE -s LINKER:--gc-sections,-Bsymbolic $<$<NOT:$<BOOL:${HONE_SANITIZE}>>:-Wl,--no-undefined>)
set_target_properties(hone_torch PROPERTIES UNITY_BUILD ${HONE_UNITY} UNITY_BUILD_BATCH_SIZE 0
                                            LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
foreach(target hone_executor hone_torch)
  target_compile_definitions(${target} PRIVATE FMT_HEADER_ONLY)
  target_compile_options(${target} PRIVATE -ffunction-sections -fvisibility=hidden)
endforeach()
