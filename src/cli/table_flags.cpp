#include "cli/table_flags.hpp"

#include <algorithm>
#include <climits>

#include "core/metric/metric_traits.hpp"
#include "core/params/choices.hpp"
#include "core/params/table.hpp"

namespace shardboost {
namespace {

std::optional<char> separator_of(const Options& options) {
  const Setting* given = options.find("separator");
  if (given == nullptr) return std::nullopt;
  const std::string text = to_text(given->value);
  if (text == "tab" || text == "\\t") return '\t';
  if (text == "space") return ' ';
  if (text.size() != 1 || text.find_first_of("\"\r\n") == 0)
    refuse_value(*given, "one character, tab or space");
  return text.front();
}

// Every value that a parameter is given, or searched over.
std::vector<Setting> values_given(const Options& options, std::string_view parameter) {
  std::vector<Setting> values;
  for (const Setting& setting : options.settings) {
    const ParamSpec* spec = find_param(setting.name);
    if (spec != nullptr && spec->name == parameter) values.push_back(setting);
  }
  for (const Dimension& dimension : options.space) {
    if (dimension.parameter() != parameter) continue;
    for (const ParamValue& value : dimension.extremes()) values.push_back(dimension.setting(value));
  }
  return values;
}

std::vector<Objective> objectives_given(const Options& options) {
  std::vector<Objective> objectives;
  for (const Setting& setting : values_given(options, "objective"))
    objectives.push_back(parse_objective(setting));
  return objectives;
}

bool uses_queries(const Options& options) {
  for (const Setting& setting : values_given(options, "metric")) {
    if (std::ranges::any_of(parse_metrics(setting), needs_queries)) return true;
  }
  return std::ranges::count(objectives_given(options), Objective::lambdarank) > 0;
}

FoldKind implied_fold_kind(const Options& options, bool classes) {
  if (options.find("fold-column") != nullptr) return FoldKind::column;
  if (options.find("gap") != nullptr) return FoldKind::time;
  if (options.find("group") != nullptr || uses_queries(options)) return FoldKind::group;
  return classes ? FoldKind::stratified : FoldKind::kfold;
}

FoldKind fold_kind(const Options& options, bool classes) {
  const FoldKind kind = options
                            .choice<FoldKind>("fold-kind", {{"kfold", FoldKind::kfold},
                                                            {"stratified", FoldKind::stratified},
                                                            {"group", FoldKind::group},
                                                            {"time", FoldKind::time},
                                                            {"column", FoldKind::column}})
                            .value_or(implied_fold_kind(options, classes));
  if (kind == FoldKind::stratified && !classes) {
    refuse(*options.find("fold-kind"),
           "stratified folds need classes; use kfold, or objective binary or multiclass");
  }
  if (kind == FoldKind::group && !uses_queries(options)) options.require("group");
  if (kind == FoldKind::column) options.require("fold-column");
  if (const Setting* gap = options.find("gap"); gap != nullptr && kind != FoldKind::time) {
    refuse(*gap, "only time folds have a gap; give --fold-kind time, or leave the gap out");
  }
  if (const Setting* column = options.find("fold-column"); column != nullptr && kind != FoldKind::column) {
    refuse(*column, "only column folds have a fold column; give --fold-kind column, or leave the column out");
  }
  return kind;
}

}  // namespace

TableSource table_source(const Invocation& invocation, std::string_view flag) {
  const Options& options = invocation.options;
  options.require(flag);
  TableSource source;
  for (const std::string& path : options.list(flag)) source.paths.emplace_back(path);
  source.format = options.choice<TableFormat>("data-format", {{"csv", TableFormat::delimited},
                                                              {"tsv", TableFormat::delimited},
                                                              {"libsvm", TableFormat::libsvm},
                                                              {"parquet", TableFormat::parquet},
                                                              {"npy", TableFormat::npy}});
  source.separator = separator_of(options);
  source.header = options.toggle("header");
  source.decimal_mark = options.choice<char>("decimal", {{".", '.'}, {",", ','}});
  source.date_order = options.choice<DateOrder>(
      "date-order", {{"dmy", DateOrder::dmy}, {"mdy", DateOrder::mdy}, {"ymd", DateOrder::ymd}});
  if (const auto lines = options.integer("skip-lines", 0, INT_MAX))
    source.skip_lines = static_cast<int>(*lines);
  source.absent_is_missing = options.is_on("absent-is-missing");
  source.offset = options.text("offset");
  source.stream = options.toggle("stream");
  source.threads = invocation.threads;
  return source;
}

ColumnRoles column_roles(const Options& options, bool classes, const FoldSpec* folds) {
  ColumnRoles roles;
  if (const std::vector<std::string> labels = options.list("label"); !labels.empty()) {
    roles.label = labels.front();
    roles.more_labels.assign(labels.begin() + 1, labels.end());
  }
  roles.classes = classes;
  roles.weight = options.text("weight");
  roles.features = options.list("features");
  roles.ignore = options.list("ignore");
  roles.categorical = options.list("categorical");
  roles.offset = options.text("offset");
  roles.objectives = objectives_given(options);
  roles.queries = uses_queries(options);
  if (!roles.offset.empty() && std::ranges::count(roles.objectives, Objective::multiclass) > 0) {
    refuse(*options.find("offset"),
           "one offset for all classes would change nothing under multiclass; leave it out");
  }
  // Neither is ever a feature, so that train learns from the same columns as cv with the same config.
  if (roles.queries || (folds != nullptr && folds->kind == FoldKind::group)) {
    roles.group = options.text("group");
  } else if (const std::string group = options.text("group"); !group.empty()) {
    roles.ignore.push_back(group);
  }
  for (const std::string& column : options.list("fold-column")) {
    (folds != nullptr ? roles.integer_columns : roles.ignore).push_back(column);
  }
  return roles;
}

FoldSpec fold_spec(const Options& options, bool classes, std::size_t label) {
  FoldSpec spec;
  spec.count = static_cast<int>(options.integer("folds", 2, INT_MAX).value_or(spec.count));
  spec.kind = fold_kind(options, classes);
  spec.shuffle = options.toggle("shuffle").value_or(spec.shuffle);
  spec.seed = options.integer("fold-seed").value_or(spec.seed);
  if (const std::optional<Setting> gap = options.for_label("gap", label)) {
    spec.gap = as_integer(gap->value).value_or(-1);
    if (spec.gap < 0) refuse_value(*gap, "a number of rows, 0 or more");
  }
  return spec;
}

void warn_of_divided_groups(const Invocation& invocation, const FoldSpec& folds) {
  const bool has_queries = uses_queries(invocation.options);
  if (!has_queries && invocation.options.find("group") == nullptr) return;
  if (folds.kind != FoldKind::kfold && folds.kind != FoldKind::stratified) return;
  invocation.console.warn(
      fmt::format("{} folds divide each {}'s rows between training and scoring, which flatters the scores; "
                  "--fold-kind group keeps them together",
                  invocation.options.text("fold-kind"), has_queries ? "query" : "group"));
}

std::vector<std::int64_t> fold_keys(const Table& table) {
  if (!table.integer_columns.empty()) return table.integer_columns.front();
  return {table.groups.begin(), table.groups.end()};
}

void announce(const Console& console, const Table& table) {
  console.note(table.summary);
  for (const std::string& warning : table.warnings) console.warn(warning);
}

}  // namespace shardboost
