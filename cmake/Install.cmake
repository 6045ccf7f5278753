# Installs the program, with the man pages and completion that it writes for itself, and the manual.

install(TARGETS sextant)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})

# The viewer's page bundles these. They are absent from a build without it.
foreach(package preact @preact/signals @preact/signals-core uplot)
  get_filename_component(name ${package} NAME)
  install(FILES web/node_modules/${package}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR}
          RENAME LICENSE.${name} OPTIONAL)
endforeach()

install(CODE "
  set(program [[$<TARGET_FILE:sextant>]])
  set(man_folder [[${CMAKE_INSTALL_MANDIR}]])
  set(data_folder [[${CMAKE_INSTALL_DATADIR}]])
  include([[${CMAKE_CURRENT_LIST_DIR}/InstallManual.cmake]])")
