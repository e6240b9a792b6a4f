#include "cli/table_supply.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/table_flags.hpp"
#include "cpu/backend.hpp"
#include "dist/world.hpp"
#include "io/table/data_paths.hpp"
#include "io/table/table_reader.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

TableSource streaming_source(const Invocation& invocation, std::string_view flag, Communicator& ranks) {
  TableSource source = table_source(invocation, flag);
  source.may_stream = true;
  spool_pipes(ranks, source);
  return source;
}

void check_declared_classes(const Invocation& invocation, const Table& table) {
  const auto declared = static_cast<std::size_t>(invocation.switches.classes);
  for (const LabelColumn& label : table.labels) {
    if (declared <= 1 || declared == label.classes.size()) continue;
    throw InputError(
        fmt::format("num_class is {}, but the label has {} classes under this objective; leave num_class out",
                    declared, label.classes.size()));
  }
}

bool reads_validation(const Invocation& invocation) {
  return invocation.options.find("valid") != nullptr && find_option("valid")->is_for(invocation.command);
}

}  // namespace

TableSupply::TableSupply(const Invocation& invocation, ColumnRoles roles)
    : invocation_(invocation), roles_(std::move(roles)) {
  World& world = invocation.world;
  const auto read_first = [&](Communicator& ranks, int threads) {
    training_source_ = streaming_source(invocation, "data", ranks);
    if (reads_validation(invocation)) validation_source_ = streaming_source(invocation, "valid", ranks);
    first_reading_ = read(ranks, threads);
  };
  if (world.is_one_process()) {
    LoneCommunicator alone;
    on_first_rank(world, [&] { read_first(alone, invocation.threads * world.size()); });
    first_reading_ = share_from_first_thread(world, first_reading_);
  } else {
    read_first(world, invocation.threads);
  }

  const Table& training = first_reading_->training;
  announce(invocation.console, training);
  check_declared_classes(invocation, training);
  if (reads_validation(invocation)) {
    announce(invocation.console, first_reading_->validation);
  } else if (invocation.options.find("valid") != nullptr) {
    invocation.console.note(fmt::format("{} scores its folds, and does not read valid", invocation.command));
  }
  rows_ = static_cast<double>(training.total_rows);
  features_ = training.schema.features.size();
}

std::shared_ptr<const Tables> TableSupply::read(Communicator& ranks, int threads) {
  training_source_.threads = threads;
  validation_source_.threads = threads;
  auto tables = std::make_shared<Tables>();
  tables->training = read_training_table(ranks, training_source_, roles_);
  if (reads_validation(invocation_)) {
    tables->validation = read_validation_table(ranks, validation_source_, roles_, tables->training);
  }
  return tables;
}

bool TableSupply::fits_hosts(int group_size) const {
  constexpr double kShareForTables = 0.6;  // the rest is for training
  constexpr double kBytesPerRow = 32;      // for labels, weights and folds
  World& world = invocation_.world;
  if (world.is_one_process()) return true;
  LoneCommunicator alone;
  const auto available = static_cast<double>(make_cpu_backend(alone, 1)->free_bytes());
  double bytes = rows_ / group_size * static_cast<double>(features_ * sizeof(double));
  if (training_source_.stream != false) bytes = std::min<double>(bytes, kMostHeldFeatureBytes);
  bytes += rows_ / group_size * kBytesPerRow;
  const bool fits = bytes * world.local_size() <= kShareForTables * available;
  return reduce_over_ranks(world, fits ? 0 : 1, Reduction::max) == 0;
}

std::shared_ptr<const Tables> TableSupply::for_group(Communicator& group) {
  const World& world = invocation_.world;
  if (world.is_one_process()) {
    if (group.size() == 1) return first_reading_;
    return std::make_shared<Tables>(Tables{first_reading_->training.part(group.rank(), group.size()),
                                           first_reading_->validation.part(group.rank(), group.size())});
  }
  if (group.size() == world.size() && first_reading_) return first_reading_;
  first_reading_.reset();
  return read(group, invocation_.threads);
}

}  // namespace shardboost
