find_package(GTest REQUIRED)
pkg_check_modules(lapacke REQUIRED IMPORTED_TARGET lapacke)
include(GoogleTest)

set(HONE_TEST_FILES *_test.cpp CACHE STRING "The C++ tests to build, as paths or patterns under tests/")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${HONE_TEST_FILES} fixture/*.cpp)
add_executable(hone_tests main.cpp ${sources})
target_include_directories(hone_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(hone_tests PRIVATE -O0)  # the tests' time goes to their children
set_target_properties(hone_tests PROPERTIES UNITY_BUILD ${HONE_UNITY} UNITY_BUILD_MODE GROUP)

# Two units, since most of a unit's time goes to the same templates of GoogleMock and the standard library.
set(below_search ${sources})
list(FILTER below_search INCLUDE REGEX "/(checks|compile|device|export|fixture|judge|pool|problems|support)/[^/]*$")
set_source_files_properties(main.cpp ${sources} PROPERTIES UNITY_GROUP search)
set_source_files_properties(${below_search} PROPERTIES UNITY_GROUP judge)
target_link_libraries(hone_tests PRIVATE hone_cli hone_compile hone_measure GTest::gmock PkgConfig::httplib
                      PkgConfig::lapacke SQLiteCpp)
add_dependencies(hone_tests hone)
gtest_discover_tests(hone_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 900 LABELS cpp)

add_executable(workers_benchmark ${PROJECT_SOURCE_DIR}/benchmarks/workers.cpp)
target_link_libraries(workers_benchmark PRIVATE hone_pool hone_search)

set(HONE_VENV_PYTHON ${PROJECT_SOURCE_DIR}/.deps/venv/bin/python)  # has what scripts/install takes from PyPI

# hone_python_test(FOLDER MODULE [PYTHON]) runs a unittest module in tests/FOLDER. The default is the system's Python,
# which has the system's Selenium and PyTorch.
function(hone_python_test folder module)
  set(python ${ARGN} /usr/bin/python3)
  list(GET python 0 python)
  add_test(NAME ${module} COMMAND ${python} -B -W ignore::ResourceWarning -m unittest -v ${module} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/${folder})
  set_tests_properties(${module} PROPERTIES TIMEOUT 1800 ENVIRONMENT "HONE=$<TARGET_FILE:hone>;PYTHONPATH=${PROJECT_SOURCE_DIR}/benchmarks")
endfunction()

# Tests that are not C++ register themselves in a tests.cmake beside them.
file(GLOB registrations CONFIGURE_DEPENDS */tests.cmake)
foreach(registration ${registrations})
  include(${registration})
endforeach()
