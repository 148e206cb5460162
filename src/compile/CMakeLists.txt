hone_component(compile PUBLIC hone_core PRIVATE cuda_headers spdlog::spdlog)
set_source_files_properties(toolkit.cpp PROPERTIES COMPILE_DEFINITIONS HONE_CUDA_ROOT="${HONE_CUDA_ROOT}")
