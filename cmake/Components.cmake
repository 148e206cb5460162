# hone_component(NAME [PUBLIC libs...] [PRIVATE libs...]) makes the sources under src/NAME the library hone_NAME.
# Each is also linked on its own against just what it lists, so a call into any other folder fails the build.
function(hone_component name)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/export/launcher/|/executor/torch/")  # these run inside PyTorch
  add_library(hone_${name} STATIC ${sources})
  target_include_directories(hone_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src PRIVATE ${PROJECT_BINARY_DIR}/generated)
  target_link_libraries(hone_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  set_target_properties(hone_${name} PROPERTIES UNITY_BUILD ${HONE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  if(NOT CMAKE_BUILD_TYPE AND name IN_LIST HONE_WAITING_FOLDERS)
    target_compile_options(hone_${name} PRIVATE -Og)
  endif()

  add_executable(layer_${name} $<TARGET_OBJECTS:hone_${name}> ${PROJECT_BINARY_DIR}/generated/empty_main.cpp)
  target_link_libraries(layer_${name} PRIVATE ${ARG_PUBLIC} ${ARG_PRIVATE})
  set_target_properties(layer_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/layers)
endfunction()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/empty_main.cpp CONTENT "int main() {}\n")

# hone_embed(FILE [PATH]) turns a text file, under src/ or at PATH, into a string literal: #include "FILE.inc".
function(hone_embed file)
  set(path ${ARGN} ${PROJECT_SOURCE_DIR}/src/${file})
  list(GET path 0 path)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${file}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
endfunction()

# hone_embed_python(FOLDER) does that for each module there. "FOLDER.inc" then lists them as {name, text}.
function(hone_embed_python folder)
  file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.py)
  set(table "")
  foreach(module ${modules})
    cmake_path(GET module STEM name)
    hone_embed(${folder}/${name}.py)
    string(APPEND table "{\"${name}\",\n#include \"${folder}/${name}.py.inc\"\n},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${folder}.inc CONTENT "${table}" @ONLY)
endfunction()
