#pragma once

#include <memory>

#include "cli/command.hpp"
#include "io/table/table.hpp"
#include "io/table/table_options.hpp"

namespace shardboost {

struct Tables {
  Table training;
  Table validation;  // without labels if there is none
};

// Gives each group of ranks the whole of the tables, divided among its ranks. Threads of one process share
// one copy; a group of processes reads its own. Every call is collective in the world.
class TableSupply {
 public:
  // Reads the tables once, and tells the user how they were understood.
  TableSupply(const Invocation& invocation, ColumnRoles roles);

  // Whether every host has the memory for its ranks' rows, in groups of this size.
  [[nodiscard]] bool fits_hosts(int group_size) const;
  // Throws InputError on the group's ranks alone, if they cannot read the files.
  std::shared_ptr<const Tables> for_group(Communicator& group);

 private:
  [[nodiscard]] std::shared_ptr<const Tables> read(Communicator& ranks, int threads);

  const Invocation& invocation_;
  ColumnRoles roles_;
  // They keep the copies of pipes, which can be read only once.
  TableSource training_source_;
  TableSource validation_source_;
  std::shared_ptr<const Tables> first_reading_;  // whole in one process, else divided among all ranks
  double rows_ = 0;                              // of the whole training table
  std::size_t features_ = 0;
};

}  // namespace shardboost
