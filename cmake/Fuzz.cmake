# Each fuzz/X.c is a libFuzzer program, the target fuzz_X; the target fuzzers builds them all. They link only
# in the build that `make fuzz` configures, but are declared in every one so that the linter knows them.

if(NOT TARGET support)
  return()
endif()

add_custom_target(fuzzers)

file(GLOB harness_sources CONFIGURE_DEPENDS fuzz/support/*.c)
add_library(fuzz_harness OBJECT EXCLUDE_FROM_ALL ${harness_sources})
target_link_libraries(fuzz_harness PUBLIC support)

file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
foreach(source IN LISTS fuzz_sources)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_harness)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
