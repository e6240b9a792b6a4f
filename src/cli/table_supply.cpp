#include "cli/table_supply.hpp"

#include <fmt/core.h>

#include "cli/destinations.hpp"
#include "cli/table_flags.hpp"
#include "cpu/backend.hpp"
#include "io/table_reader.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

std::size_t bytes_per_value(const MatrixView& values) {
  return values.type == ValueType::float32 ? sizeof(float) : sizeof(double);
}

// This rank's run of rows. The features are not copied.
Table share_of(const Table& whole, const Communicator& group) {
  const std::size_t begin = whole.local_rows * group.rank() / group.size();
  const std::size_t end = whole.local_rows * (group.rank() + 1) / group.size();
  const auto run_of = [&]<class T>(const std::vector<T>& column) {
    return column.empty() ? column : std::vector<T>(column.data() + begin, column.data() + end);
  };
  Table part;
  part.schema = whole.schema;
  part.local_rows = end - begin;
  part.first_row = static_cast<std::int64_t>(begin);
  part.total_rows = whole.total_rows;
  part.feature_storage = whole.feature_storage;
  part.features = whole.features;
  part.features.rows = part.local_rows;
  part.features.data = static_cast<const std::byte*>(whole.features.data) +
                       whole.features.offset_of(begin) * bytes_per_value(whole.features);
  for (const LabelColumn& label : whole.labels) {
    part.labels.push_back({label.name, label.position, label.classes, run_of(label.values)});
  }
  part.weights = run_of(whole.weights);
  for (const auto& column : whole.integer_columns) part.integer_columns.push_back(run_of(column));
  for (const auto& column : whole.text_columns) part.text_columns.push_back(run_of(column));
  return part;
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
  if (world.is_one_process()) {
    LoneCommunicator alone;
    on_first_rank(world, [&] { first_reading_ = read(alone, invocation.threads * world.size()); });
    first_reading_ = share_from_first_thread(world, first_reading_);
  } else {
    first_reading_ = read(world, invocation.threads);
  }

  const Table& training = first_reading_->training;
  announce(invocation.console, training);
  check_declared_classes(invocation, training);
  if (reads_validation(invocation)) {
    announce(invocation.console, first_reading_->validation);
  } else if (invocation.options.find("valid") != nullptr) {
    invocation.console.note(fmt::format("{} scores its folds, and does not read valid", invocation.command));
  }
  feature_bytes_ = static_cast<double>(training.total_rows) *
                   static_cast<double>(training.schema.features.size() * bytes_per_value(training.features));
}

std::shared_ptr<const Tables> TableSupply::read(Communicator& ranks, int threads) const {
  const auto source = [&](std::string_view flag) {
    TableSource files = table_source(invocation_, flag);
    files.threads = threads;
    return files;
  };
  auto tables = std::make_shared<Tables>();
  tables->training = read_training_table(ranks, source("data"), roles_);
  if (reads_validation(invocation_)) {
    tables->validation = read_validation_table(ranks, source("valid"), roles_, tables->training);
  }
  return tables;
}

bool TableSupply::fits_hosts(int group_size) const {
  constexpr double kShareForFeatures = 0.6;  // the rest is for labels, folds and training
  World& world = invocation_.world;
  if (world.is_one_process()) return true;
  LoneCommunicator alone;
  const auto available = static_cast<double>(make_cpu_backend(alone, 1)->free_bytes());
  const bool fits = feature_bytes_ / group_size * world.local_size() <= kShareForFeatures * available;
  return reduce_over_ranks(world, fits ? 0 : 1, Reduction::max) == 0;
}

std::shared_ptr<const Tables> TableSupply::for_group(Communicator& group) {
  const World& world = invocation_.world;
  if (world.is_one_process()) {
    if (group.size() == 1) return first_reading_;
    return std::make_shared<Tables>(
        Tables{share_of(first_reading_->training, group), share_of(first_reading_->validation, group)});
  }
  if (group.size() == world.size() && first_reading_) return first_reading_;
  first_reading_.reset();
  return read(group, invocation_.threads);
}

}  // namespace shardboost
