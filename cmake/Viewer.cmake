# The viewer's page: esbuild bundles web/, and the result becomes a C table in the program. The library does not
# hold it, so unit tests, fuzzers and the linters never wait for it.

option(SEXTANT_WEB "Build the viewer's page, which needs Node" ON)
set(SEXTANT_WEB_DIR ${PROJECT_BINARY_DIR}/web CACHE PATH "Where the page is built; builds may share it")

set(web_sources "")
if(SEXTANT_WEB)
  file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS web/src/*)
  file(GLOB web_settings CONFIGURE_DEPENDS web/*.html web/*.json)
  list(APPEND web_sources ${web_settings})
endif()
# The list is a file so that removing a source counts as a change.
file(CONFIGURE OUTPUT web_sources.txt CONTENT "@web_sources@" @ONLY)

add_custom_command(
  OUTPUT viewer_files.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFOLDER=${SEXTANT_WEB_DIR} -DSOURCES=web_sources.txt
          -DOUTPUT=viewer_files.c -P ${CMAKE_CURRENT_LIST_DIR}/EmbedViewer.cmake
  DEPENDS ${web_sources} ${PROJECT_BINARY_DIR}/web_sources.txt ${CMAKE_CURRENT_LIST_DIR}/EmbedViewer.cmake
  COMMENT "Building the viewer's page"
  VERBATIM)
target_sources(sextant_cli PRIVATE ${PROJECT_BINARY_DIR}/viewer_files.c)
