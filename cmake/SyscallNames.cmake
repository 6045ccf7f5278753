# perf records system calls by number. Their names come from the system's own headers, so they serve
# traces of machines like the one that Sextant is built for.

set(generated ${PROJECT_BINARY_DIR}/generated)
file(CONFIGURE OUTPUT ${generated}/syscalls.in CONTENT "#include <sys/syscall.h>\n")
execute_process(COMMAND ${CMAKE_C_COMPILER} -x c -E -dM ${generated}/syscalls.in OUTPUT_VARIABLE macros)
string(REGEX MATCHALL "__NR_[a-z0-9_]+ [0-9][0-9]?[0-9]?\n" definitions "${macros}")
list(TRANSFORM definitions REPLACE "__NR_([a-z0-9_]+) ([0-9]+)\n" "[\\2] = \"\\1\"")
list(JOIN definitions ", " table)
if(NOT table)
  set(table 0)
endif()
file(CONFIGURE OUTPUT ${generated}/kernel/syscall_names.h CONTENT
     "#define SXT_NATIVE_MACHINE \"${CMAKE_SYSTEM_PROCESSOR}\"\n#define SXT_NATIVE_SYSCALLS ${table}\n")
target_include_directories(sextant_core PRIVATE ${generated})
