#include "dist/mpi_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <string>

#include "dist/world.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

#ifdef OPEN_MPI
constexpr const char* kMpiKind = "Open MPI";
#else
constexpr const char* kMpiKind = "the MPI that shardboost was built with";
#endif

// Why MPI cannot be loaded; empty if it is. Open MPI's plugins expect its symbols to be global.
const std::string& mpi_fault() {
  static const auto* const fault =  // threads may outlive main
      new std::string(dlopen(SHARDBOOST_MPI_SONAME, RTLD_NOW | RTLD_GLOBAL) != nullptr ? "" : dlerror());
  return *fault;
}

}  // namespace

// The whole process is searched, since a program that links MPI holds copies of its variables.
void* find_in_mpi(const char* name) {
  void* const address = mpi_fault().empty() ? dlsym(RTLD_DEFAULT, name) : nullptr;
  if (address != nullptr) return address;
  throw InputError(fmt::format(
      "MPI cannot be loaded ({}); install {} on every host and use its mpirun, or put its lib folder in "
      "LD_LIBRARY_PATH",
      mpi_fault().empty() ? fmt::format("{} lacks {}", SHARDBOOST_MPI_SONAME, name) : mpi_fault(), kMpiKind));
}

std::string mpi_version() {
  if (!mpi_fault().empty()) return {};
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  IN_MPI(MPI_Get_library_version)(text.data(), &length);
  return text.substr(0, text.find_first_of(std::string(",\n\0", 3)));
}

}  // namespace shardboost
