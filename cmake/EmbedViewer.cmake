# A script for Viewer.cmake: builds the page in FOLDER, unless the same SOURCES were built there already, and
# writes its files to OUTPUT as C.
cmake_minimum_required(VERSION 3.22)

file(READ ${SOURCES} sources)
if("${ROOT}/web/index.html" IN_LIST sources)
  set(digests "")
  foreach(source IN LISTS sources)
    file(SHA256 ${source} digest)
    string(APPEND digests "${digest} ${source}\n")
  endforeach()
  set(built "")
  if(EXISTS ${FOLDER}/digests)
    file(READ ${FOLDER}/digests built)
  endif()
  set(page ${FOLDER}/page)
  if(NOT built STREQUAL digests)
    file(REMOVE ${FOLDER}/digests)
    file(REMOVE_RECURSE ${page})
    # esbuild runs on any Node that a distribution has. The content security policy allows no inline code and no
    # data: addresses, so pictures stay files.
    execute_process(
      COMMAND ${ROOT}/tools/web-tool esbuild main=src/main.tsx report=src/report/main.tsx --bundle --minify
              --format=esm --target=es2022 --loader:.svg=file --asset-names=[name] --log-level=warning --outdir=${page}
      COMMAND_ERROR_IS_FATAL ANY)
    file(COPY ${ROOT}/web/index.html DESTINATION ${page})
    file(WRITE ${FOLDER}/digests "${digests}")
  endif()
else()
  set(page ${FOLDER}/stand-in)
  file(WRITE ${page}/index.html "<!doctype html><html lang=\"en\"><title>Sextant</title>"
             "<p>This copy of Sextant was built without the viewer's page. The routes under /api/ work.\n")
endif()

file(GLOB_RECURSE names RELATIVE ${page} ${page}/*)
set(rows "")
foreach(name IN LISTS names)
  file(SIZE ${page}/${name} size)
  file(READ ${page}/${name} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND rows "    {\"/${name}\", {\"${bytes}\", ${size}}},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"cli/view.h\"\n\nconst struct sxt_page_file viewer_files[] = {\n${rows}    {0},\n};\n")
