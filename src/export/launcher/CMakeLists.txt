# An export compiles this where it runs. The target only gives the linter a compile command, where there are headers.
find_path(HONE_TORCH_HEADERS torch/csrc/Exceptions.h)
pkg_check_modules(python QUIET python3)
if(HONE_TORCH_HEADERS AND python_FOUND)
  add_library(hone_launcher OBJECT EXCLUDE_FROM_ALL launcher.cpp)
  target_include_directories(hone_launcher SYSTEM PRIVATE ${HONE_TORCH_HEADERS} ${python_INCLUDE_DIRS})
endif()
