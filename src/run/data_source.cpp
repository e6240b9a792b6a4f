#include "run/data_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/params/wording.hpp"
#include "cpu/backend.hpp"
#include "io/table/data_paths.hpp"
#include "io/table/table_reader.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

struct Tables {
  Table training{};
  Table validation{};  // without labels if there is none
  FoldKeys fold_keys{};
};

class FileSource final : public DataSource {
 public:
  explicit FileSource(const RunSpec& spec) : spec_(spec), roles_(column_roles_of(spec)) {}

  void open(const WorkerContext& worker, const Model* initial_model, Log& log) override {
    World& world = *(world_ = &worker.world());
    if (initial_model != nullptr) roles_.initial_schema = initial_model->schema;
    const auto read_first = [&](Communicator& ranks, int threads) {
      training_source_ = source_for("data", ranks, threads);
      if (spec_.has_validation) validation_source_ = source_for("valid", ranks, threads);
      first_reading_ = read_tables(ranks);
    };
    if (world.is_one_process()) {
      LoneCommunicator alone;
      on_first_rank(world, [&] { read_first(alone, worker.threads() * world.size()); });
      first_reading_ = share_from_first_thread(world, first_reading_);
    } else {
      read_first(world, worker.threads());
    }

    const Table& training = first_reading_->training;
    announce(log, training);
    if (spec_.has_validation) announce(log, first_reading_->validation);
    rows_ = static_cast<double>(training.total_rows);
    row_bytes_ = training.row_bytes;
  }

  [[nodiscard]] TableShape shape() const override {
    return {static_cast<std::size_t>(rows_), static_cast<std::size_t>(row_bytes_) / sizeof(double)};
  }

  [[nodiscard]] bool fits_hosts(int group_size) const override {
    constexpr double kShareForTables = 0.6;  // the rest is for training
    constexpr double kBytesPerRow = 32;      // for labels, weights and folds
    if (world_->is_one_process()) return true;
    LoneCommunicator alone;
    const auto available = static_cast<double>(make_cpu_backend(alone, 1)->free_bytes());
    double bytes = rows_ / group_size * row_bytes_;
    if (training_source_.stream != false) bytes = std::min<double>(bytes, kMostHeldFeatureBytes);
    bytes += rows_ / group_size * kBytesPerRow;
    const bool fits = bytes * world_->local_size() <= kShareForTables * available;
    return reduce_over_ranks(*world_, fits ? 0 : 1, Reduction::max) == 0;
  }

  Shard read(Communicator& group) override {
    const std::shared_ptr<const Tables> tables = tables_for(group);
    Shard shard{.fold_keys = tables->fold_keys, .storage = tables};
    for (std::size_t label = 0; label < tables->training.label_sets(); ++label) {
      shard.labels.push_back({tables->training.schema_for(label), tables->training.labeled_rows(label),
                              spec_.has_validation ? tables->validation.labeled_rows(label) : LabeledRows()});
    }
    return shard;
  }

 private:
  TableSource source_for(std::string_view flag, Communicator& ranks, int threads) const {
    TableSource source = table_source(spec_.options, flag);
    source.threads = threads;
    source.may_stream = true;
    source.spooled = spec_.spooled;
    spool_pipes(ranks, source);
    return source;
  }

  std::shared_ptr<const Tables> read_tables(Communicator& ranks) const {
    auto tables = std::make_shared<Tables>();
    tables->training = read_training_table(ranks, training_source_, roles_);
    tables->fold_keys = read_fold_keys(ranks, training_source_, spec_, tables->training);
    if (spec_.has_validation)
      tables->validation = read_validation_table(ranks, validation_source_, roles_, tables->training);
    return tables;
  }

  std::shared_ptr<const Tables> tables_for(Communicator& group) {
    if (first_reading_ && group.size() == (world_->is_one_process() ? 1 : world_->size()))
      return first_reading_;
    if (!world_->is_one_process()) {
      first_reading_.reset();
      return read_tables(group);
    }
    auto part = std::make_shared<Tables>(Tables{first_reading_->training.part(group.rank(), group.size()),
                                                first_reading_->validation.part(group.rank(), group.size())});
    part->fold_keys = first_reading_->fold_keys.slice(part->training.first_row, part->training.local_rows);
    return part;
  }

  const RunSpec& spec_;
  ColumnRoles roles_;
  World* world_ = nullptr;
  // They keep the copies of pipes, which can be read only once.
  TableSource training_source_;
  TableSource validation_source_;
  std::shared_ptr<const Tables> first_reading_;  // whole in one process, else divided among all ranks
  double rows_ = 0;                              // of the whole training table
  double row_bytes_ = 0;
};

}  // namespace

std::vector<double> times_in(const Schema& schema, const LabeledRows& rows, std::size_t feature) {
  if (schema.is_category(feature)) {
    throw InputError(fmt::format(R"({} must hold dates or numbers, and "{}" is categorical)",
                                 option_name("time_column"), schema.features[feature]),
                     ErrorCode::bad_value, "time_column");
  }
  std::vector<double> times;
  scan_on_host(rows.features, rows.source, [&](std::size_t, const MatrixView& run) {
    for (std::size_t row = 0; row < run.rows; ++row) times.push_back(run.at(row, feature));
  });
  return times;
}

std::optional<std::string> find_dates_out_of_order(const Dataset& data) {
  const Schema& schema = data.schema();
  std::optional<std::string> found;
  for (std::size_t feature = 0; feature < schema.types.size(); ++feature) {
    if (schema.types[feature].kind != FeatureType::Kind::time) continue;
    std::vector<double> times;
    fail_together(data.ranks(), [&] { times = times_in(schema, data.training(), feature); });
    std::erase_if(times, [](double time) { return std::isnan(time); });
    // Each rank's first and last stand for its rows, unless those are out of order themselves.
    std::vector<double> ends;
    if (!times.empty())
      ends = std::ranges::is_sorted(times) ? std::vector{times.front(), times.back()} : std::vector{1.0, 0.0};
    if (std::ranges::is_sorted(concatenate_over_ranks<double>(data.ranks(), ends))) return std::nullopt;
    if (!found) found = schema.features[feature];
  }
  return found;
}

ColumnRoles column_roles_of(const RunSpec& spec) {
  ColumnRoles roles = spec.columns;
  roles.follows_order = spec.demand.rules_version >= 2;
  return roles;
}

std::unique_ptr<DataSource> make_file_source(const RunSpec& spec) {
  return std::make_unique<FileSource>(spec);
}

FoldKeys read_fold_keys(Communicator& ranks, TableSource source, const RunSpec& spec, const Table& table) {
  if (!table.integer_columns.empty()) return {.keys = table.integer_columns.front()};
  if (spec.time_column.empty()) return {.keys = {table.groups.begin(), table.groups.end()}};

  // The column may or may not be a feature, so it is read as the only one. The other roles keep each row on
  // its rank.
  ColumnRoles roles = spec.columns;
  roles.features = {spec.time_column};
  roles.ignore = roles.categorical = {};
  source.may_stream = false;
  const Table times = read_training_table(ranks, source, roles);
  return {.times = times_in(times.schema, times.unlabeled_rows(), 0)};
}

void announce(Log& log, const Table& table) {
  log.note(table.summary);
  for (const std::string& warning : table.warnings) log.warn(warning);
}

}  // namespace shardboost
