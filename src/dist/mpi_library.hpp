#pragma once

#include <mpi.h>

// MPI is opened at run time, so that one binary also starts on hosts without it. Include this in place of
// <mpi.h>, and call its functions as IN_MPI(MPI_Test)(...).

namespace shardboost {

// Opens the library at the first call, for good. Throws InputError if it cannot be had.
void* find_in_mpi(const char* name);

}  // namespace shardboost

#define IN_MPI(name)                                                                     \
  ([] {                                                                                  \
    static const auto address = reinterpret_cast<decltype(&(name))>(find_in_mpi(#name)); \
    return address;                                                                      \
  }())

// Open MPI's constants, such as MPI_COMM_WORLD, are the addresses of its variables.
#ifdef OMPI_PREDEFINED_GLOBAL
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, variable) reinterpret_cast<type>(IN_MPI(variable))
#endif
