#include "dist/launcher.hpp"

#include <charconv>
#include <cstdlib>
#include <string_view>

namespace shardboost {
namespace {

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

int count_in(const char* variable) {
  const char* value = std::getenv(variable);
  const std::string_view text = value != nullptr ? value : "";
  int count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return count;
}

}  // namespace

std::optional<Launcher> find_launcher() {
  if (is_set("OMPI_COMM_WORLD_SIZE")) return Launcher{"mpirun", count_in("OMPI_COMM_WORLD_SIZE")};

  const bool offers_mpi = is_set("PMIX_RANK") || is_set("PMI_RANK");
  // SLURM_NTASKS would not do: a batch script has it too, and runs as one process.
  if (is_set("SLURM_STEP_NUM_TASKS") && !is_set("MPI_LOCALNRANKS")) {
    return Launcher{"srun", count_in("SLURM_STEP_NUM_TASKS"), offers_mpi};
  }
  if (offers_mpi) return Launcher{"mpirun", count_in("PMI_SIZE")};
  return std::nullopt;
}

}  // namespace shardboost
