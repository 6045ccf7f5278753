# Each tests/unit/test_X.c is a cmocka program, the target test_X. The target unit_tests builds them
# all. None is part of the default build, which therefore needs no cmocka.

add_custom_target(unit_tests)

find_library(CMOCKA_LIBRARY cmocka)
find_path(CMOCKA_INCLUDE_DIR cmocka.h)
if(NOT CMOCKA_LIBRARY OR NOT CMOCKA_INCLUDE_DIR)
  message(STATUS "cmocka was not found, so the unit tests are left out")
  return()
endif()

add_library(test_environment INTERFACE)
target_include_directories(test_environment INTERFACE tests)
target_include_directories(test_environment SYSTEM INTERFACE ${CMOCKA_INCLUDE_DIR})
target_link_libraries(test_environment INTERFACE sextant_core ${CMOCKA_LIBRARY})

file(GLOB support_sources CONFIGURE_DEPENDS tests/support/*.c)
add_library(support STATIC EXCLUDE_FROM_ALL ${support_sources})
target_link_libraries(support PUBLIC test_environment)

file(GLOB test_sources CONFIGURE_DEPENDS tests/unit/test_*.c)
foreach(source IN LISTS test_sources)
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE support test_environment)
  add_dependencies(unit_tests ${name})
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endforeach()
target_link_libraries(test_api PRIVATE sextant_api)
