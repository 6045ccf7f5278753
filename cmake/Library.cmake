# libsextant, shared and static: src/api in front of the program's own objects. Also what lets others find it.

include(CMakePackageConfigHelpers)

# Raised only if a program built against an earlier release could break.
set(SEXTANT_SOVERSION 0)

add_library(sextant_api OBJECT ${api_sources})
target_include_directories(sextant_api PUBLIC include)
target_compile_options(sextant_api PRIVATE ${library_options})
target_link_libraries(sextant_api PUBLIC sextant_core)

set(version_script ${PROJECT_SOURCE_DIR}/src/api/libsextant.map)
add_library(sextant_shared SHARED)
target_link_libraries(sextant_shared PRIVATE sextant_api)
target_link_options(sextant_shared PRIVATE LINKER:--version-script=${version_script} LINKER:--as-needed)
if(NOT SEXTANT_SANITIZE) # Clang leaves a sanitizer's own symbols for the program to bring.
  target_link_options(sextant_shared PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(sextant_shared PROPERTIES OUTPUT_NAME sextant VERSION ${PROJECT_VERSION}
                                                SOVERSION ${SEXTANT_SOVERSION} LINK_DEPENDS ${version_script})

add_library(sextant_static STATIC $<TARGET_OBJECTS:sextant_api> $<TARGET_OBJECTS:sextant_core>)
set_target_properties(sextant_static PROPERTIES OUTPUT_NAME sextant)

# What the static library needs is whatever the core links, as -l options.
get_target_property(dependencies sextant_core LINK_LIBRARIES)
set(private_libraries "")
foreach(dependency IN LISTS dependencies)
  if(dependency STREQUAL "Threads::Threads")
    set(dependency pthread)
  elseif(TARGET ${dependency})
    get_target_property(dependency ${dependency} LOCATION)
  endif()
  string(REGEX REPLACE "^.*/lib([^/]+)\\.(so|a)[.0-9]*$" "\\1" dependency ${dependency})
  list(APPEND private_libraries -l${dependency})
endforeach()
list(REMOVE_DUPLICATES private_libraries)
list(JOIN private_libraries " " private_flags)

# Both descriptions find the header from where they are, so that the prefix can be chosen late, or moved.
file(RELATIVE_PATH library_to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/sextant.pc.in sextant.pc @ONLY)
configure_file(cmake/SextantConfig.cmake.in SextantConfig.cmake @ONLY)
write_basic_package_version_file(SextantConfigVersion.cmake COMPATIBILITY SameMajorVersion)

install(TARGETS sextant_shared sextant_static)
install(DIRECTORY include/sextant TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/sextant.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/SextantConfig.cmake ${PROJECT_BINARY_DIR}/SextantConfigVersion.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/Sextant)

# The examples stand alone, and the tests build them against an installed copy. This is for the linters.
file(GLOB example_sources CONFIGURE_DEPENDS examples/*.c tests/library/*.c tests/preload/*.c)
add_library(library_users OBJECT EXCLUDE_FROM_ALL ${example_sources})
target_include_directories(library_users PRIVATE include)
target_compile_definitions(library_users PRIVATE _GNU_SOURCE)
