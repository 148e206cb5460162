cmake_minimum_required(VERSION 3.25)
project(hone VERSION 0.2.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

option(HONE_WERROR "Treat compiler warnings as errors" OFF)
option(HONE_TESTS "Build the tests" OFF)
option(HONE_UNITY "Compile each folder as one unit, so that headers are read once" ON)
option(HONE_SANITIZE "Build with ASan and UBSan" OFF)
option(HONE_FUZZ "Build the fuzzer, which takes Clang" OFF)

if(HONE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1 $<$<BOOL:${HONE_FUZZ}>:-fsanitize=fuzzer-no-link>)
  add_link_options(-fsanitize=address,undefined)
endif()

# hone spends its time in compilers and on the GPU, so the default build favours a short first compile.
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O1)
  set(HONE_WAITING_FOLDERS board commands export judge llm mcp pool problem settings tools)  # these get even less
endif()
# GCC would spend a seventh of its time collecting garbage that it can afford to keep.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1048576>)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers $<$<BOOL:${HONE_WERROR}>:-Werror>)

include(cmake/Dependencies.cmake)
include(cmake/Components.cmake)

add_subdirectory(src)
include(cmake/Install.cmake)
if(HONE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
