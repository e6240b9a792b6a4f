#include "cli/table_flags.hpp"

#include <climits>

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

}  // namespace

TableSource table_source(const Invocation& invocation, std::string_view flag) {
  const Options& options = invocation.options;
  options.require(flag);
  TableSource source;
  for (const std::string& path : options.list(flag)) source.paths.emplace_back(path);
  source.format = options.choice<TableFormat>("data-format", {{"csv", TableFormat::delimited},
                                                              {"tsv", TableFormat::delimited},
                                                              {"libsvm", TableFormat::libsvm},
                                                              {"npy", TableFormat::npy}});
  source.separator = separator_of(options);
  source.header = options.toggle("header");
  source.decimal_mark = options.choice<char>("decimal", {{".", '.'}, {",", ','}});
  if (const auto lines = options.integer("skip-lines", 0, INT_MAX))
    source.skip_lines = static_cast<int>(*lines);
  source.absent_is_missing = options.is_on("absent-is-missing");
  source.threads = invocation.threads;
  return source;
}

ColumnRoles column_roles(const Options& options, bool classes) {
  ColumnRoles roles;
  roles.label = options.text("label");
  roles.classes = classes;
  roles.weight = options.text("weight");
  roles.features = options.list("features");
  roles.ignore = options.list("ignore");
  return roles;
}

FoldSpec fold_spec(const Options& options, bool classes) {
  FoldSpec spec;
  spec.count = static_cast<int>(options.integer("folds", 2, INT_MAX).value_or(spec.count));
  spec.kind =
      options
          .choice<FoldKind>("fold-kind", {{"kfold", FoldKind::kfold}, {"stratified", FoldKind::stratified}})
          .value_or(classes ? FoldKind::stratified : FoldKind::kfold);
  if (spec.kind == FoldKind::stratified && !classes) {
    refuse(*options.find("fold-kind"),
           "stratified folds need classes; use kfold, or objective binary or multiclass");
  }
  spec.shuffle = options.toggle("shuffle").value_or(spec.shuffle);
  spec.seed = options.integer("fold-seed").value_or(spec.seed);
  return spec;
}

void announce(const Console& console, const Table& table) {
  console.note(table.summary);
  for (const std::string& warning : table.warnings) console.warn(warning);
}

}  // namespace shardboost
