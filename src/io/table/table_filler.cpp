#include "io/table/table_filler.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "core/util/parallel.hpp"
#include "io/limits.hpp"
#include "io/table/cell_stats.hpp"
#include "io/table/feature_types.hpp"
#include "io/table/queries.hpp"
#include "io/table/side_files.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

bool any_file_has(const TableShare& share, std::optional<std::size_t> ColumnMap::*column) {
  return std::ranges::any_of(share.maps, [&](const ColumnMap& map) { return (map.*column).has_value(); });
}

bool streams(const TableSource& source, const Table& table) {
  const double bytes =
      static_cast<double>(table.local_rows) * static_cast<double>(table.features.columns * sizeof(double));
  return source.may_stream && source.stream.value_or(bytes > kMostHeldFeatureBytes);
}

// Before the cells are looked at, since a sparse file of a few megabytes can stand for terabytes.
void check_size(const TableShare& share, const Table& table, bool streamed) {
  constexpr double kGiB = 1 << 30;
  const std::size_t columns = table.features.columns;
  const std::size_t bytes_per_feature = !streamed ? sizeof(double) : table.labels.empty() ? 0 : 1;
  const double needed =
      static_cast<double>(table.local_rows) *
      static_cast<double>(columns * bytes_per_feature + table.labels.size() * sizeof(double));
  const auto installed = static_cast<double>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  if (columns > kMostFeatureColumns) {
    throw InputError(fmt::format(
        "{}: {} rows of {} features are wider than the limit of {} features; use fewer, or renumber them",
        share.name(), table.total_rows, columns, kMostFeatureColumns));
  }
  if (needed <= installed) return;
  throw InputError(
      fmt::format("{}: held densely, {} rows of {} features take {:.1f} GiB, and this host has {:.1f} GiB; "
                  "use fewer features or more hosts",
                  share.name(), table.local_rows, columns, needed / kGiB, installed / kGiB));
}

void allocate_columns(const TableShare& share, Table& table) {
  const std::size_t rows = table.local_rows;
  for (LabelColumn& label : table.labels) label.values.resize(rows);
  table.integer_columns.assign(share.maps[0].integers.size(), std::vector<std::int64_t>(rows));
  if (any_file_has(share, &ColumnMap::weight)) table.weights.assign(rows, 1);
  if (any_file_has(share, &ColumnMap::offset)) table.offsets.resize(rows);
  if (any_file_has(share, &ColumnMap::group)) table.groups.resize(rows);
}

// Collective. Returns what the summary should say of them.
std::string read_side_files(Communicator& ranks, const TableShare& share, Table& table) {
  if (table.labels.empty()) return "";
  if (const auto margins = find_side_file(share, SideFile::margins); margins && table.schema.offset.empty()) {
    table.warnings.push_back(*margins +
                             " is not read; to start from margins, give their column with --offset");
  }
  if (any_file_has(share, &ColumnMap::weight)) return "";
  // If only some hosts have the files, the others fail to read them.
  const std::optional<std::string> weights = find_side_file(share, SideFile::weights);
  if (reduce_over_ranks(ranks, weights ? 1 : 0, Reduction::max) == 0) return "";
  fail_together(ranks, [&] { table.weights = read_weight_files(share); });
  return "; weights from " + weights.value_or("");
}

void count_piece(const TableShare& share, const Piece& piece, RowWriter& writer, CellStats& stats) {
  const ColumnMap& map = share.maps[piece.file];
  const std::vector<std::size_t> features = stats.features_to_examine(piece.file);
  std::vector<Want> wants(share.files[piece.file]->columns().count);
  for (const std::size_t feature : features) wants[map.features[feature]] = Want::cell;
  for (const std::size_t position : map.others()) {
    if (position < wants.size()) wants[position] = Want::cell;
  }

  PieceReader reader(share, piece, wants);
  const TableRows rows = reader.within(share.mine);
  for (std::int64_t number = rows.begin; number < rows.end; ++number) {
    reader.read(number, [&](const Row& row) {
      if (writer.write(number - share.mine.begin, row, piece.file)) stats.count(row, piece.file, features);
    });
  }
}

// Collective. Reads this rank's rows once: stores all but the features, and counts those.
CellStats count_cells(Communicator& ranks, const TablePlan& plan, int threads, Table& table) {
  const std::span<const Piece> pieces = plan.share.pieces_of(plan.share.mine);
  const std::size_t workers = std::clamp<std::size_t>(pieces.size(), 1, std::max(threads, 1));
  std::vector<RowWriter> writers;
  std::vector<CellStats> parts;
  fail_together(ranks, [&] {
    for (std::size_t worker = 0; worker < workers; ++worker) {
      writers.emplace_back(table, plan.share, plan.labels, worker, workers);
      parts.emplace_back(plan.share, plan.features);
    }
    parallel_for(pieces.size(), static_cast<int>(workers), [&](std::size_t i, int worker) {
      count_piece(plan.share, pieces[i], writers[worker], parts[worker]);
    });
    for (std::size_t worker = 1; worker < workers; ++worker) parts[0].add(std::move(parts[worker]));
  });
  parts[0].sum_over_ranks(ranks);
  if (plan.labels.classes) number_classes(ranks, writers);
  return std::move(parts[0]);
}

void require_weight(Communicator& ranks, const TableShare& share, const Table& table) {
  const bool any = table.weights.empty()
                       ? table.local_rows > 0
                       : std::ranges::any_of(table.weights, [](double weight) { return weight > 0; });
  if (reduce_over_ranks(ranks, any ? 1 : 0, Reduction::max) == 0) {
    throw InputError(share.name() + ": every weight is zero, so there are no rows to use");
  }
}

// Collective.
void settle_features(Communicator& ranks, const TableSource& source, TablePlan& plan, Table& table) {
  FeatureRules& rules = plan.features;
  if (source.date_order) rules.date_orders = DateOrders().set(static_cast<std::size_t>(*source.date_order));
  if (!plan.collects_levels) rules.codes = codes_of(table.schema);
  check_stored_types(plan.share, rules, table.warnings);

  CellStats stats = count_cells(ranks, plan, source.threads, table);
  if (settle_rules(plan.share, stats, rules, table.warnings))
    stats = count_cells(ranks, plan, source.threads, table);

  if (plan.collects_levels) {
    add_types(plan.share, stats, rules, table.schema, table.warnings);
    rules.codes = codes_of(table.schema);
  }
  table.precedents = {plan.share.precedents.decimal_marks, rules.date_orders};
  warn_of_unseen_levels(plan.share, stats, table.warnings);
  // They may be only the separators that a spreadsheet leaves below a table.
  if (table.labels.empty() && stats.empty_rows() > 0) {
    table.warnings.push_back(
        fmt::format("{}: every feature is missing in {} of {} rows; they get predictions too",
                    plan.share.name(), stats.empty_rows(), table.total_rows));
  }
}

void hold_features(const FileFeatures& features, int threads, Table& table) {
  // Left unwritten, so that the threads that parse are also the ones that fault the pages in.
  auto values = std::make_unique_for_overwrite<double[]>(table.local_rows * table.features.columns);
  features.read_all(values.get(), threads);
  table.features.data = values.get();
  table.feature_storage = std::move(values);
}

}  // namespace

void fill_table(Communicator& ranks, const TableSource& source, TablePlan plan, Table& table) {
  TableShare& share = plan.share;
  table.warnings.insert(table.warnings.end(), share.warnings.begin(), share.warnings.end());
  if (plan.queries) keep_queries_whole(ranks, share, table);
  table.local_rows = share.mine.size();
  table.first_row = share.mine.begin;
  table.total_rows = share.total_rows;
  table.features = MatrixView::row_major(static_cast<const double*>(nullptr), table.local_rows,
                                         table.schema.features.size());
  const bool streamed = streams(source, table);
  fail_together(ranks, [&] {
    for (std::size_t file = 0; file < share.files.size(); ++file)
      refuse_nested_columns(*share.files[file], share.maps[file]);
    check_size(share, table, streamed);
    allocate_columns(share, table);
  });

  std::string remarks = read_side_files(ranks, share, table);
  settle_features(ranks, source, plan, table);
  if (!table.labels.empty()) require_weight(ranks, share, table);
  if (plan.queries) remarks += fmt::format("; {} queries", check_queries(ranks, share, table));
  table.summary = fmt::format("{}: {} rows, {}; {}{}", share.name(), share.total_rows,
                              describe_features(plan.features), share.files[0]->describe(), remarks);

  const TableRows mine = share.mine;
  auto features = std::make_shared<FileFeatures>(
      std::make_shared<CheckedTable>(CheckedTable{std::move(share), std::move(plan.features)}), mine);
  fail_together(ranks, [&] {
    if (!streamed) hold_features(*features, source.threads, table);
  });
  if (streamed) table.streamed_features = std::move(features);
}

}  // namespace shardboost
