hone_component(device PUBLIC hone_executor PRIVATE hone_compile Boost::context)
target_include_directories(hone_device PRIVATE ${PROJECT_SOURCE_DIR}/kernels/include)
target_compile_options(hone_device PRIVATE -O2 -fopenmp-simd)  # the emulator's scheduler and matrix products
