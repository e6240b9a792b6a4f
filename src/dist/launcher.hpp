#pragma once

#include <optional>
#include <string>

namespace shardboost {

// What the environment says about the program that started this process.
struct Launcher {
  std::string name;        // "mpirun" or "srun"
  int ranks = 0;           // 0 if it does not say
  bool offers_mpi = true;  // false for srun without an MPI plugin
};

std::optional<Launcher> find_launcher();

}  // namespace shardboost
