# sextant-mpi, where there is an MPI to build it with. It is the only thing that links one.

option(SEXTANT_MPI "Build sextant-mpi if MPI is found" ON)
if(SEXTANT_MPI)
  find_package(MPI 3.0 QUIET COMPONENTS C)
endif()
if(NOT SEXTANT_MPI OR NOT MPI_C_FOUND)
  message(STATUS "sextant-mpi is left out")
  return()
endif()

add_executable(sextant-mpi ${mpi_sources})
target_link_libraries(sextant-mpi PRIVATE sextant_cli MPI::MPI_C)
install(TARGETS sextant-mpi)
