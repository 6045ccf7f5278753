cmake_minimum_required(VERSION 3.22)
project(sextant VERSION 0.1.0 DESCRIPTION "A trace analyser" LANGUAGES C)

include(GNUInstallDirs)
include(cmake/Compiler.cmake)

find_package(Threads REQUIRED)
find_package(LibArchive REQUIRED)
find_package(ZLIB REQUIRED)
find_package(SQLite3 3.37 REQUIRED)
find_library(DW_LIBRARY dw REQUIRED)
find_library(ELF_LIBRARY elf REQUIRED)
find_library(INIH_LIBRARY inih REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
# Clp is loaded only when clocks need it: linking it would slow the start of every command.
find_path(CLP_INCLUDE_DIR Clp_C_Interface.h PATH_SUFFIXES coin coin-or clp/coin REQUIRED)
# So is libmicrohttpd, which brings GnuTLS, and only by `view`.
find_path(MICROHTTPD_INCLUDE_DIR microhttpd.h REQUIRED)
# And libpcap, only by `record`.
find_path(PCAP_INCLUDE_DIR pcap/pcap.h REQUIRED)

# The core is every folder of src/ but the programs' own and the public library's.
file(GLOB library_sources CONFIGURE_DEPENDS src/*/*.c src/*/*/*.c)
file(GLOB program_sources CONFIGURE_DEPENDS src/cli/*.c src/cli/*/*.c)
file(GLOB mpi_sources CONFIGURE_DEPENDS src/mpi/*.c)
file(GLOB api_sources CONFIGURE_DEPENDS src/api/*.c)
list(REMOVE_ITEM library_sources ${program_sources} ${mpi_sources} ${api_sources})

add_library(sextant_core STATIC ${library_sources})
target_link_libraries(sextant_core PUBLIC ${DW_LIBRARY} ${ELF_LIBRARY} ${INIH_LIBRARY} ${ZSTD_LIBRARY} ZLIB::ZLIB)
# The same objects go into the shared library. Nothing can replace their functions, so they cost no speed.
set(library_options -fPIC -fno-semantic-interposition -fvisibility=hidden)
target_compile_options(sextant_core PRIVATE ${library_options})
# Loading two members of a pair at once, just after they were stored one by one, stalls the processor.
set_source_files_properties(src/request/pairs/pairs.c PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
target_include_directories(sextant_core PUBLIC src)
target_include_directories(sextant_core SYSTEM PUBLIC ${XXHASH_INCLUDE_DIR} ${CLP_INCLUDE_DIR}
                                                      ${MICROHTTPD_INCLUDE_DIR} ${PCAP_INCLUDE_DIR})
target_compile_definitions(sextant_core PUBLIC _GNU_SOURCE _FILE_OFFSET_BITS=64 XXH_INLINE_ALL=
                                               SXT_VERSION="${PROJECT_VERSION}")
target_link_libraries(sextant_core PUBLIC Threads::Threads m ${CMAKE_DL_LIBS} LibArchive::LibArchive SQLite::SQLite3)

include(cmake/Models.cmake)

# The two programs share a command line.
list(FILTER program_sources EXCLUDE REGEX "/cli/main\\.c$")
add_library(sextant_cli OBJECT ${program_sources})
target_link_libraries(sextant_cli PUBLIC sextant_core)
add_executable(sextant src/cli/main.c)
target_link_libraries(sextant PRIVATE sextant_cli)
include(cmake/Viewer.cmake)
include(cmake/Install.cmake)
include(cmake/Mpi.cmake)

include(cmake/Library.cmake)

enable_testing()
include(cmake/UnitTests.cmake)
include(cmake/Fuzz.cmake)

# The benchmark's generator of large traces.
file(GLOB simulator_sources CONFIGURE_DEPENDS bench/simulate/*.c)
add_executable(simulate EXCLUDE_FROM_ALL ${simulator_sources})
target_link_libraries(simulate PRIVATE sextant_core)
add_dependencies(unit_tests simulate)
