#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/data/folds.hpp"
#include "io/table/table.hpp"
#include "run/devices.hpp"
#include "run/placement.hpp"
#include "run/spec.hpp"

namespace shardboost {

// One rank's run of the rows. Labels differ only in their schemas' label and classes, and in the labels'
// values.
struct Shard {
  struct Label {
    Schema schema;
    LabeledRows training;
    LabeledRows validation{};
  };

  std::vector<Label> labels{};
  FoldKeys fold_keys{};
  std::vector<Fold> folds{};  // if the caller made them: a role for every row, of weight zero too
  std::shared_ptr<const void> storage{};
};

// Where one rank gets its rows: files, or a caller's arrays.
class DataSource {
 public:
  virtual ~DataSource() = default;

  // Collective in the world, and called first. Training goes on from `initial_model`, unless that is null.
  virtual void open(const WorkerContext& /*worker*/, const Model* /*initial_model*/, Log& /*log*/) {}
  // Of the training table, once it is open.
  [[nodiscard]] virtual TableShape shape() const = 0;
  // Collective in the world. Whether every host has the memory for its ranks' rows, in groups of this size.
  [[nodiscard]] virtual bool fits_hosts(int /*group_size*/) const { return true; }
  // Collective in the group, whose ranks divide the whole table among them. An InputError is the group's
  // alone.
  virtual Shard read(Communicator& group) = 0;
};

// The values of a feature. Throws InputError if it is categorical.
std::vector<double> times_in(const Schema& schema, const LabeledRows& rows, std::size_t feature);
// Collective. The first feature of dates, if there are some and none of them rises from row to row.
std::optional<std::string> find_dates_out_of_order(const Dataset& data);

ColumnRoles column_roles_of(const RunSpec& spec);

// Reads a run's files. Threads of one process share one copy of the tables, and a group of processes reads
// its own. The spec must outlive the source.
std::unique_ptr<DataSource> make_file_source(const RunSpec& spec);

// Collective. What the spec's folds need of a table that was read from `source` with the spec's columns.
FoldKeys read_fold_keys(Communicator& ranks, TableSource source, const RunSpec& spec, const Table& table);

// Tells the user how the table was understood.
void announce(Log& log, const Table& table);

}  // namespace shardboost
