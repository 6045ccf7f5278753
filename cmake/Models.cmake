# Declared models: their parsers, and the files of models/ as a C table.

find_package(EXPAT REQUIRED)
find_library(YAML_LIBRARY yaml REQUIRED)

file(GLOB model_files CONFIGURE_DEPENDS models/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${model_files})
set(model_rows "")
foreach(model IN LISTS model_files)
  cmake_path(GET model FILENAME name)
  file(SIZE ${model} size)
  file(READ ${model} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND model_rows "    {\"models/${name}\", {\"${bytes}\", ${size}}},\n")
endforeach()
file(CONFIGURE OUTPUT builtin_models.c @ONLY CONTENT [[
#include "model/bindings.h"

const struct sxt_builtin_model sxt_builtin_models[] = {
@model_rows@    {0},
};
]])

target_sources(sextant_core PRIVATE ${PROJECT_BINARY_DIR}/builtin_models.c)
target_link_libraries(sextant_core PUBLIC EXPAT::EXPAT ${YAML_LIBRARY})
