#include "io/table_reader.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/parallel.hpp"
#include "io/column_finder.hpp"
#include "io/limits.hpp"
#include "io/row_writer.hpp"
#include "io/schema_match.hpp"
#include "io/table_share.hpp"
#include "io/weight_file.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// The column names among the options, as opposed to positions.
std::vector<std::string> names_among(const ColumnRoles& roles) {
  std::vector<std::string> names = {roles.label, roles.weight};
  for (const auto* list :
       {&roles.features, &roles.ignore, &roles.more_labels, &roles.integer_columns, &roles.text_columns}) {
    names.insert(names.end(), list->begin(), list->end());
  }
  std::erase_if(names, [](const std::string& name) { return name.empty() || parse_position(name); });
  return names;
}

std::vector<std::string> names_among(const Schema& schema) {
  return schema.named_features ? schema.features : std::vector<std::string>();
}

std::string name_of(const TableShare& share) {
  const std::string& first = share.files[0]->name();
  return share.files.size() == 1 ? first : fmt::format("{} and {} more", first, share.files.size() - 1);
}

void require_rows(const TableShare& share) {
  if (share.total_rows == 0) throw InputError(name_of(share) + ": there are no rows");
}

template <class Value>
void allocate_features(const TableShare& share, Table& table) {
  constexpr double kGiB = 1 << 30;
  const std::size_t columns = table.schema.features.size();
  const double needed = static_cast<double>(share.local_rows) * static_cast<double>(columns * sizeof(Value));
  const auto installed = static_cast<double>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  if (needed > installed) {
    throw InputError(
        fmt::format("{}: {} rows of {} features take {:.1f} GiB, and this host has {:.1f} GiB; use fewer "
                    "features or more hosts",
                    name_of(share), share.local_rows, columns, needed / kGiB, installed / kGiB));
  }
  // Left unwritten, so that the threads that parse are also the ones that fault the pages in.
  auto values = std::make_unique_for_overwrite<Value[]>(share.local_rows * columns);
  table.features = MatrixView::row_major(values.get(), share.local_rows, columns);
  table.feature_storage = std::move(values);
}

void allocate_columns(const TableShare& share, const std::vector<ColumnMap>& maps, Table& table) {
  const std::size_t rows = share.local_rows;
  if (std::ranges::all_of(share.files, [](const auto& file) { return file->fits_float32(); })) {
    allocate_features<float>(share, table);
  } else {
    allocate_features<double>(share, table);
  }
  for (LabelColumn& label : table.labels) label.values.resize(rows);
  table.integer_columns.resize(maps[0].integers.size());
  for (auto& column : table.integer_columns) column.resize(rows);
  table.text_columns.resize(maps[0].texts.size());
  for (auto& column : table.text_columns) column.resize(rows);
}

// Collective. Every distinct spelling that any rank has seen.
std::vector<std::string> gather_spellings(Communicator& ranks, const std::vector<RowWriter>& writers,
                                          std::size_t label) {
  // Enough to show that there are too many classes, without sending a column of real numbers whole.
  constexpr std::size_t kMostSent = 16 * kMostClasses;
  std::set<std::string_view> distinct;
  for (const RowWriter& writer : writers) {
    const std::vector<std::string>& spellings = writer.class_spellings(label);
    if (distinct.size() <= kMostSent) distinct.insert(spellings.begin(), spellings.end());
  }
  std::string joined;
  std::vector<std::size_t> lengths;
  for (const std::string_view spelling : distinct) {
    joined += spelling;
    lengths.push_back(spelling.size());
  }

  const std::vector<char> letters = concatenate_over_ranks<char>(ranks, joined);
  std::vector<std::string> all;
  const char* next = letters.data();
  for (const std::size_t length : concatenate_over_ranks<std::size_t>(ranks, lengths)) {
    all.emplace_back(next, length);
    next += length;
  }
  return all;
}

void number_classes(Communicator& ranks, const TableShare& share, const LabelRules& rules,
                    std::vector<RowWriter>& writers, Table& table) {
  for (std::size_t label = 0; label < table.labels.size(); ++label) {
    const ClassMap classes =
        rules.known.empty() ? ClassMap(gather_spellings(ranks, writers, label)) : rules.known[label];
    if (classes.names().size() > kMostClasses) {
      throw InputError(
          fmt::format("{}: the label has more than {} classes; if it is an amount, use --objective l2",
                      name_of(share), kMostClasses));
    }
    fail_together(ranks, [&] {
      for (RowWriter& writer : writers) writer.renumber_classes(label, classes);
    });
    table.labels[label].classes = classes.names();
  }
  table.schema.classes = table.labels[0].classes;
}

// Collective. Fills a table whose schema and labels are already named. There is one map for each file.
void fill_table(Communicator& ranks, const TableShare& share, const std::vector<ColumnMap>& maps,
                const LabelRules& rules, int threads, Table& table) {
  table.local_rows = share.local_rows;
  table.first_row = share.first_row;
  table.total_rows = share.total_rows;
  table.warnings.insert(table.warnings.end(), share.warnings.begin(), share.warnings.end());
  table.summary = fmt::format("{}: {} rows, {} features; {}", name_of(share), share.total_rows,
                              table.schema.features.size(), share.files[0]->describe());

  const bool weight_column =
      std::ranges::any_of(maps, [](const ColumnMap& map) { return map.weight.has_value(); });
  // If only some hosts have the weight files, the others fail to read them.
  const bool weight_files = !weight_column && !table.labels.empty() &&
                            reduce_over_ranks(ranks, has_weight_files(share) ? 1 : 0, Reduction::max) != 0;
  if (weight_files) table.summary += fmt::format("; weights from {}.weight", share.files[0]->name());

  std::vector<RowWriter> writers;
  fail_together(ranks, [&] {
    allocate_columns(share, maps, table);
    if (weight_column) table.weights.assign(share.local_rows, 1);
    if (weight_files) table.weights = read_weight_files(share);
    for (const Piece& piece : share.pieces) {
      writers.emplace_back(table, piece, share.files[piece.file]->columns(), maps[piece.file], rules);
    }
    parallel_for(writers.size(), threads, [&](std::size_t i, int) {
      share.files[share.pieces[i].file]->parse(share.pieces[i], writers[i]);
    });
  });

  if (weight_column || weight_files) {
    const bool any_counts = std::ranges::any_of(table.weights, [](double weight) { return weight > 0; });
    if (reduce_over_ranks(ranks, any_counts ? 1 : 0, Reduction::max) == 0) {
      throw InputError(name_of(share) + ": every weight is zero, so there are no rows to use");
    }
  }
  if (rules.classes) number_classes(ranks, share, rules, writers, table);
}

// They may be only the separators that a spreadsheet leaves below a table.
void warn_of_empty_rows(Communicator& ranks, const TableShare& share, Table& table) {
  const MatrixView& features = table.features;
  std::int64_t empty_rows = 0;
  for (std::size_t row = 0; row < features.rows; ++row) {
    std::size_t column = 0;
    while (column < features.columns && std::isnan(features.at(row, column))) ++column;
    empty_rows += column == features.columns ? 1 : 0;
  }
  empty_rows = reduce_over_ranks(ranks, empty_rows, Reduction::sum);
  if (empty_rows == 0) return;
  table.warnings.push_back(
      fmt::format("{}: every feature is missing in {} of {} rows; they get predictions too", name_of(share),
                  empty_rows, share.total_rows));
}

}  // namespace

Table read_training_table(Communicator& ranks, const TableSource& source, const ColumnRoles& roles) {
  const TableShare share = share_table(ranks, source, {.names = names_among(roles)}, 0);
  require_rows(share);

  Table table;
  std::vector<ColumnMap> maps;
  fail_together(ranks, [&] {
    const TableFile& first = *share.files[0];
    const ColumnMap chosen = choose_columns(first, roles, table.warnings);
    name_columns(first.columns(), chosen, table);
    for (const auto& file : share.files) maps.push_back(follow_columns(*file, first, chosen));
  });
  fill_table(ranks, share, maps, {.classes = roles.classes, .known = {}}, source.threads, table);
  return table;
}

Table read_validation_table(Communicator& ranks, const TableSource& source, const ColumnRoles& roles,
                            const Table& training) {
  const Schema& schema = training.schema;
  const TableShare share =
      share_table(ranks, source, {.names = names_among(schema)}, columns_spanned(schema));
  require_rows(share);

  Table table;
  table.schema = schema;
  LabelRules rules{.classes = roles.classes, .known = {}};
  for (const LabelColumn& label : training.labels) {
    table.labels.push_back({label.name, label.position, {}, {}});
    rules.known.emplace_back(label.classes);
  }
  std::vector<ColumnMap> maps;
  fail_together(ranks, [&] {
    for (const auto& file : share.files) maps.push_back(match_validation_columns(*file, training, roles));
  });
  fill_table(ranks, share, maps, rules, source.threads, table);
  return table;
}

Table read_prediction_table(Communicator& ranks, const TableSource& source, const Schema& schema) {
  const TableShare share =
      share_table(ranks, source, {.names = names_among(schema), .labeled = false}, columns_spanned(schema));

  Table table;
  table.schema = schema;
  std::vector<ColumnMap> maps;
  fail_together(ranks, [&] {
    for (const auto& file : share.files)
      maps.push_back(match_prediction_columns(*file, schema, table.warnings));
  });
  fill_table(ranks, share, maps, {}, source.threads, table);
  warn_of_empty_rows(ranks, share, table);
  return table;
}

}  // namespace shardboost
