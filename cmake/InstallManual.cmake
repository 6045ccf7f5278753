# A script for Install.cmake. It runs while installing, since only the program knows which commands there are.

# Installs the output of `sextant manual ARGN` as `path`.
macro(install_manual path)
  set(installed "${path}")
  cmake_path(ABSOLUTE_PATH installed BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  set(staged "$ENV{DESTDIR}${installed}")
  cmake_path(GET staged PARENT_PATH folder)
  message(STATUS "Installing: ${staged}")
  file(MAKE_DIRECTORY "${folder}")
  execute_process(COMMAND "${program}" manual ${ARGN} OUTPUT_FILE "${staged}" COMMAND_ERROR_IS_FATAL ANY)
  file(CHMOD "${staged}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${installed}")
endmacro()

execute_process(COMMAND "${program}" manual --as names OUTPUT_VARIABLE names COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]+" names "${names}")
foreach(name IN LISTS names)
  install_manual("${man_folder}/man1/sextant-${name}.1" --command ${name})
endforeach()
install_manual("${man_folder}/man1/sextant.1")
install_manual("${data_folder}/bash-completion/completions/sextant" --as bash)
install_manual("${data_folder}/zsh/site-functions/_sextant" --as zsh)
