#include <fmt/core.h>

#include <filesystem>
#include <mutex>
#include <optional>
#include <utility>

#include "capi/table.hpp"
#include "core/util/parallel.hpp"
#include "io/table/table_reader.hpp"
#include "run/data_source.hpp"
#include "run/pool/process.hpp"
#include "shardboost/error.hpp"

namespace shardboost::capi {
namespace {

ReadRows rows_of_table(Table read) {
  const auto table = std::make_shared<const Table>(std::move(read));
  const LabeledRows rows = table->labels.empty() ? table->unlabeled_rows() : table->labeled_rows();
  return {table->schema,
          {Features(rows.features), rows.labels, rows.weights, rows.offsets, rows.queries},
          table,
          {},
          table->warnings};
}

// Under mpirun each process reads it whole.
class FileTable final : public shardboost_table {
 public:
  FileTable(const std::string& path, const Settings& settings) {
    options_.add(*find_option("data"), {"path", std::filesystem::absolute(path).string()});
    options_.add_table_settings(settings);
    source_ = table_source(options_, "data");
  }

  [[nodiscard]] ReadRows for_training(const RunSpec& spec) const override {
    const std::lock_guard lock(mutex_);
    const ColumnRoles roles = column_roles_of(spec);
    if (last_use_ == std::pair(roles, spec.time_column)) return last_read_;
    LoneCommunicator alone;
    Table table = read_training_table(alone, source(), roles);
    FoldKeys fold_keys = read_fold_keys(alone, source(), spec, table);
    last_read_ = rows_of_table(std::move(table));
    last_read_.fold_keys = std::move(fold_keys);
    last_use_ = {roles, spec.time_column};
    return last_read_;
  }

  [[nodiscard]] ReadRows for_validation(const RunSpec& spec, const Schema& training) const override {
    Options own = options_;
    own.settings = spec.options.settings;
    own.space = spec.options.space;
    ColumnRoles roles = column_roles(own, spec.has_classes, nullptr);
    roles.joins_labels = !training.targets.empty();
    roles.initial_schema = training;  // new levels get later codes, which count as missing
    LoneCommunicator alone;
    return rows_of_table(read_training_table(alone, source(), roles));
  }

  [[nodiscard]] ReadRows for_prediction(const Schema& schema) const override {
    LoneCommunicator alone;
    return rows_of_table(read_prediction_table(alone, source(), schema));
  }

 private:
  [[nodiscard]] TableSource source() const {
    limit_threads(0);
    TableSource source = source_;
    source.threads = default_threads();
    return source;
  }

  TableSource source_;
  mutable std::mutex mutex_;
  mutable std::optional<std::pair<ColumnRoles, std::string>> last_use_;  // with the time column
  mutable ReadRows last_read_;
};

}  // namespace

std::unique_ptr<shardboost_table> make_file_table(const std::string& path, const Settings& settings) {
  std::error_code error;
  if (!std::filesystem::exists(path, error)) throw InputError(fmt::format("{}: there is no such file", path));
  return std::make_unique<FileTable>(path, settings);
}

}  // namespace shardboost::capi
