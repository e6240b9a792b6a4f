#include "support/skip.hpp"

// Takes the place of mpi_tests in a build that cannot have them, so that their absence shows.
TEST(MpiRanks, NeedABuildWithMpi) { SKIP_FOR_WANT_OF("mpi", "no MPI"); }
