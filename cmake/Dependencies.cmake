find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost CONFIG REQUIRED COMPONENTS context)
find_package(cereal REQUIRED)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(SQLiteCpp REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)

# Only CUDA's headers are used at build time. NVRTC, the driver and cuBLAS load when they are first needed, so that one
# binary serves machines with and without a GPU.
find_path(HONE_CUDA_ROOT include/nvrtc.h HINTS ENV CUDA_HOME PATHS /usr/local/cuda /usr REQUIRED
          DOC "A CUDA Toolkit, or NVIDIA's wheels unpacked into one folder")
add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${HONE_CUDA_ROOT}/include)
