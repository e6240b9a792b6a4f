#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "api/option_reader.hpp"
#include "api/process.hpp"
#include "capi/table.hpp"
#include "core/metric/metric_traits.hpp"
#include "core/params/words.hpp"
#include "core/util/parallel.hpp"
#include "io/table/table_reader.hpp"
#include "shardboost/error.hpp"

namespace shardboost::capi {
namespace {

template <class Value>
std::optional<Value> chosen(
    api::OptionReader& options, std::string_view name,
    std::initializer_list<std::pair<std::string_view, std::optional<Value>>> choices) {
  std::optional<Value> value;
  options.read_choice(name, value, choices);
  return value;
}

TableSource take_source(api::OptionReader& options, const std::filesystem::path& path) {
  TableSource source;
  source.paths = {path};
  source.header = chosen<bool>(options, "header", {{"true", true}, {"false", false}});
  source.decimal_mark = chosen<char>(options, "decimal", {{".", '.'}, {",", ','}});
  source.date_order = chosen<DateOrder>(
      options, "date_order", {{"dmy", DateOrder::dmy}, {"mdy", DateOrder::mdy}, {"ymd", DateOrder::ymd}});
  options.read_choice("absent_is_missing", source.absent_is_missing, {{"true", true}, {"false", false}});
  int lines = -1;
  options.read_integer("skip_lines", lines, 0);
  if (lines >= 0) source.skip_lines = lines;
  return source;
}

ColumnRoles roles_from(const Settings& columns) {
  ColumnRoles roles;
  const std::map<std::string_view, std::string*> singles{
      {"label", &roles.label}, {"weight", &roles.weight}, {"offset", &roles.offset}, {"group", &roles.group}};
  const std::map<std::string_view, std::vector<std::string>*> lists{
      {"features", &roles.features}, {"ignore", &roles.ignore}, {"categorical", &roles.categorical}};
  for (const Setting& setting : columns) {
    const std::string text = to_text(setting.value);
    if (singles.contains(setting.name)) {
      *singles.at(setting.name) = text;
    } else if (lists.contains(setting.name)) {
      for (const std::string_view column : split(text, ',')) lists.at(setting.name)->emplace_back(column);
    } else {
      refuse(setting,
             fmt::format("a file has no setting \"{}\"; there are label, weight, offset, group, "
                         "features, ignore, categorical, header, skip_lines, decimal, date_order and "
                         "absent_is_missing",
                         setting.name));
    }
  }
  return roles;
}

ReadRows rows_of_table(Table read) {
  const auto table = std::make_shared<const Table>(std::move(read));
  const LabeledRows rows = table->labels.empty() ? table->unlabeled_rows() : table->labeled_rows();
  return {table->schema,
          {api::Features(rows.features), rows.labels, rows.weights, rows.offsets, rows.queries},
          table};
}

// Under mpirun each process reads it whole.
class FileTable final : public shardboost_table {
 public:
  FileTable(TableSource source, ColumnRoles roles) : source_(std::move(source)), roles_(std::move(roles)) {}

  [[nodiscard]] ReadRows for_training(const Params& params) const override {
    const ColumnRoles roles = roles_for(params);
    const std::pair use(params.objective, roles.queries);
    const std::lock_guard lock(mutex_);
    if (last_use_ == use) return last_read_;
    LoneCommunicator alone;
    last_read_ = rows_of_table(read_training_table(alone, source(), roles));
    last_use_ = use;
    return last_read_;
  }

  [[nodiscard]] ReadRows for_validation(const Params& params, const Schema& training) const override {
    ColumnRoles roles = roles_for(params);
    roles.initial_schema = training;  // new levels get later codes, which count as missing
    LoneCommunicator alone;
    return rows_of_table(read_training_table(alone, source(), roles));
  }

  [[nodiscard]] ReadRows for_prediction(const Schema& schema) const override {
    LoneCommunicator alone;
    TableSource with_offset = source();
    with_offset.offset = roles_.offset;
    return rows_of_table(read_prediction_table(alone, with_offset, schema));
  }

 private:
  [[nodiscard]] TableSource source() const {
    api::limit_threads(0);
    TableSource source = source_;
    source.threads = default_threads();
    return source;
  }

  [[nodiscard]] ColumnRoles roles_for(const Params& params) const {
    ColumnRoles roles = roles_;
    roles.classes = is_classification(params.objective);
    roles.objectives = {params.objective};
    roles.queries =
        params.objective == Objective::lambdarank || std::ranges::any_of(params.metrics, needs_queries);
    return roles;
  }

  TableSource source_;
  ColumnRoles roles_;
  mutable std::mutex mutex_;
  mutable std::optional<std::pair<Objective, bool>> last_use_;
  mutable ReadRows last_read_;
};

}  // namespace

std::unique_ptr<shardboost_table> make_file_table(const std::string& path, const Settings& settings) {
  std::error_code error;
  if (!std::filesystem::exists(path, error)) throw InputError(fmt::format("{}: there is no such file", path));
  api::OptionReader options(settings);
  TableSource source = take_source(options, std::filesystem::absolute(path));
  return std::make_unique<FileTable>(std::move(source), roles_from(options.rest));
}

}  // namespace shardboost::capi
