# MPI is opened at run time, not linked. Sets mpi_soname and mpi_folder to those of the library that was found.

# The lists also name the C++ bindings, and are empty if the compiler is MPI's own wrapper.
set(mpi_names ${MPI_CXX_LIB_NAMES} mpi)
list(FILTER mpi_names INCLUDE REGEX "^mpi(ch)?$")
set(mpi_folders ${MPI_CXX_LIBRARIES})
list(TRANSFORM mpi_folders REPLACE "/[^/]*$" "")
find_library(mpi_library NAMES ${mpi_names} PATHS ${mpi_folders} ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES}
             NO_DEFAULT_PATH NO_CACHE)

execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${mpi_library} OUTPUT_VARIABLE mpi_headers ERROR_QUIET)
if(NOT mpi_headers MATCHES "SONAME +([^\n]+)")
  message(FATAL_ERROR "This MPI has no shared library libmpi.so; choose another, or give -DSHARDBOOST_MPI=OFF")
endif()
set(mpi_soname ${CMAKE_MATCH_1})
get_filename_component(mpi_folder ${mpi_library} DIRECTORY)
