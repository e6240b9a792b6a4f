#include "io/table/table_reader.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <optional>

#include "core/communicator.hpp"
#include "core/model/missing_values.hpp"
#include "core/params/wording.hpp"
#include "core/util/parallel.hpp"
#include "io/limits.hpp"
#include "io/table/column_map.hpp"
#include "io/table/feature_types.hpp"
#include "io/table/file_features.hpp"
#include "io/table/queries.hpp"
#include "io/table/row_writer.hpp"
#include "io/table/side_files.hpp"
#include "io/table/table.hpp"
#include "io/text/record_cursor.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// What is known of a table once its columns are chosen.
struct TablePlan {
  TableShare share;
  FeatureRules features;
  LabelRules labels;
  bool collects_levels = false;  // else those that the schema lacks are unseen
  bool queries = false;
};

bool any_file_has(const TableShare& share, std::optional<std::size_t> ColumnMap::*column) {
  return std::ranges::any_of(share.maps, [&](const ColumnMap& map) { return (map.*column).has_value(); });
}

constexpr std::size_t kEntryBytes = sizeof(double) + sizeof(std::int32_t);

// Of the features, if they are held.
double bytes_per_row(const TablePlan& plan) {
  const TableShare& share = plan.share;
  if (!share.is_sparse()) return static_cast<double>(plan.features.kinds.size() * sizeof(double));
  const double entries = static_cast<double>(share.most_entries({0, share.total_rows})) /
                         static_cast<double>(std::max<std::int64_t>(share.total_rows, 1));
  return (entries + static_cast<double>(plan.features.non_numbers.size())) * kEntryBytes +
         sizeof(std::int64_t);
}

bool streams(const TableSource& source, const Table& table) {
  const double bytes = static_cast<double>(table.local_rows) * table.row_bytes;
  return source.may_stream && source.stream.value_or(bytes > kMostHeldFeatureBytes);
}

// Before the cells are looked at, since a compressed file of a few megabytes can stand for terabytes.
void check_size(const TableShare& share, const Table& table, bool streamed) {
  constexpr double kGiB = 1 << 30;
  const std::size_t columns = table.features.columns;
  if (columns > kMostFeatureColumns) {
    throw InputError(fmt::format(
        "{}: {} rows of {} features are wider than the limit of {} features; use fewer, or renumber them",
        share.name(), table.total_rows, columns, kMostFeatureColumns));
  }
  // What streams is binned, which takes an eighth at least.
  const double held_share = !streamed ? 1 : table.labels.empty() ? 0 : 1.0 / sizeof(double);
  const double needed =
      static_cast<double>(table.local_rows) *
      (table.row_bytes * held_share + static_cast<double>(table.labels.size() * sizeof(double)));
  const auto installed = static_cast<double>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  if (needed <= installed) return;
  throw InputError(
      fmt::format("{}: {} rows of {} features take {:.1f} GiB, and this host has {:.1f} GiB; use fewer "
                  "features or more hosts",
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
    table.warnings.push_back(*margins + " is not read; to start from margins, give their column with " +
                             option_name("offset"));
  }
  if (any_file_has(share, &ColumnMap::weight)) return "";
  // If only some hosts have the files, the others fail to read them.
  const std::optional<std::string> weights = find_side_file(share, SideFile::weights);
  if (reduce_over_ranks(ranks, weights ? 1 : 0, Reduction::max) == 0) return "";
  fail_together(ranks, [&] { table.weights = read_weight_files(share); });
  return "; weights from " + weights.value_or("");
}

// Rows whose quotes may have been misread in one way: the first, and how many lines there are in all.
struct DoubtfulRows {
  std::int64_t first = std::numeric_limits<std::int64_t>::max();
  std::int64_t lines = 0;

  void add(DoubtfulRows other) {
    if (other.lines > 0) *this = {std::min(first, other.first), lines + other.lines};
  }
};

struct QuoteDoubts {
  DoubtfulRows joined;
  DoubtfulRows escaped;
};

// Collective.
void warn_of_quotes(Communicator& ranks, const TableShare& share, std::span<const QuoteDoubts> mine,
                    std::vector<std::string>& warnings) {
  QuoteDoubts all;
  for (const QuoteDoubts& each : concatenate_over_ranks<QuoteDoubts>(ranks, mine)) {
    all.joined.add(each.joined);
    all.escaped.add(each.escaped);
  }
  fail_together(ranks, [&] {
    if (all.joined.lines > 0) {
      warnings.push_back(
          fmt::format("{}: a quote opens here and closes on a later line, and so {} lines that look like "
                      "rows are read as parts "
                      "of cells; give {} if they are rows, or {} if not",
                      share.place(all.joined.first), all.joined.lines, option_set_to("quotes", "none"),
                      option_set_to("quotes", "double")));
    }
    if (all.escaped.lines > 0) {
      warnings.push_back(fmt::format("{}: a cell keeps its quotes and backslashes as text; {}",
                                     share.place(all.escaped.first),
                                     advice_on_escaped_quotes(R"(\")", Quoting::doubled)));
    }
  });
}

void count_chunk(const TableShare& share, const Chunk& chunk, RowWriter& writer, CellStats& stats,
                 QuoteDoubts& doubts) {
  const ColumnMap& map = share.maps[chunk.file];
  const std::vector<std::size_t> features = stats.features_to_examine(chunk.file);
  std::vector<Want> wants(share.files[chunk.file]->columns().count);
  for (const std::size_t feature : features) wants[map.features[feature]] = Want::cell;
  for (const std::size_t position : map.others()) {
    if (position < wants.size()) wants[position] = Want::cell;
  }

  ChunkReader reader(share, chunk, wants);
  const TableRows rows = reader.within(share.mine);
  for (std::int64_t number = rows.begin; number < rows.end; ++number) {
    reader.read(number, [&](const Row& row) {
      doubts.joined.add({number, static_cast<std::int64_t>(row.joined_rows)});
      doubts.escaped.add({number, row.has_escaped_quotes ? 1 : 0});
      if (writer.write(number - share.mine.begin, row, chunk.file)) stats.count(row, chunk.file, features);
    });
  }
}

// Collective. Reads this rank's rows once: stores all but the features, and counts those.
CellStats count_cells(Communicator& ranks, const TablePlan& plan, int threads, Table& table,
                      std::vector<QuoteDoubts>& doubts) {
  const std::span<const Chunk> chunks = plan.share.chunks_of(plan.share.mine);
  const std::size_t workers = std::clamp<std::size_t>(chunks.size(), 1, std::max(threads, 1));
  std::vector<RowWriter> writers;
  std::vector<CellStats> parts;
  doubts.assign(workers, {});
  fail_together(ranks, [&] {
    for (std::size_t worker = 0; worker < workers; ++worker) {
      writers.emplace_back(table, plan.share, plan.labels, worker, workers);
      parts.emplace_back(plan.share, plan.features);
    }
    parallel_for(chunks.size(), static_cast<int>(workers), [&](std::size_t i, int worker) {
      count_chunk(plan.share, chunks[i], writers[worker], parts[worker], doubts[worker]);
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

void record_notation(const TablePlan& plan, Notation& notation) {
  notation.missing = plan.share.missing.texts();
  notation.decimal_marks = plan.share.precedents.kept_marks;
  if (std::ranges::count(plan.features.kinds, FeatureKind::time) == 0) return;
  for (std::size_t order = 0; order < kDateOrders; ++order) {
    if (plan.features.date_orders == DateOrders().set(order)) notation.date_order = kDateOrderNames[order];
  }
}

// Collective.
void settle_features(Communicator& ranks, const TableSource& source, TablePlan& plan, Table& table) {
  FeatureRules& rules = plan.features;
  if (source.date_order) rules.date_orders = DateOrders().set(static_cast<std::size_t>(*source.date_order));
  if (!plan.collects_levels) rules.codes = codes_of(table.schema);
  check_stored_types(plan.share, rules, table.warnings);

  std::vector<QuoteDoubts> doubts;
  CellStats stats = count_cells(ranks, plan, source.threads, table, doubts);
  warn_of_quotes(ranks, plan.share, doubts, table.warnings);
  if (settle_rules(plan.share, stats, rules, table.warnings))
    stats = count_cells(ranks, plan, source.threads, table, doubts);

  if (plan.collects_levels) {
    add_types(plan.share, stats, rules, table.schema, table.warnings);
    rules.codes = codes_of(table.schema);
    record_notation(plan, table.schema.notation);
    for (const LabelColumn& label : table.labels)
      warn_of_lookalikes(plan.share.name() + ": the label", label.classes, table.warnings);
  }
  table.precedents = {plan.share.precedents.decimal_marks, rules.date_orders};
  warn_of_unseen_levels(plan.share, stats, table.schema, table.warnings);
  // They may be only the separators that a spreadsheet leaves below a table.
  if (table.labels.empty() && stats.empty_rows() > 0) {
    table.warnings.push_back(
        fmt::format("{}: every feature is missing in {} of {} rows; they get predictions too",
                    plan.share.name(), stats.empty_rows(), table.total_rows));
  }
}

void hold_features(const FileFeatures& features, int threads, Table& table) {
  if (table.features.is_sparse()) {
    auto entries = std::make_shared<SparseMatrix>(features.read_entries(threads));
    table.features = entries->view();
    table.feature_storage = std::move(entries);
    return;
  }
  // Left unwritten, so that the threads that parse are also the ones that fault the pages in.
  auto values = std::make_unique_for_overwrite<double[]>(table.local_rows * table.features.columns);
  features.read_all(values.get(), threads);
  table.features.data = values.get();
  table.feature_storage = std::move(values);
}

// Collective. Checks every row, and fills a table whose schema and labels are already named.
void fill_table(Communicator& ranks, const TableSource& source, TablePlan plan, Table& table) {
  TableShare& share = plan.share;
  table.warnings.insert(table.warnings.end(), share.warnings.begin(), share.warnings.end());
  if (plan.queries) keep_queries_whole(ranks, share, table);
  table.local_rows = share.mine.size();
  table.first_row = share.mine.begin;
  table.total_rows = share.total_rows;
  index_sparse_files(share, plan.features);
  table.features.columns = table.schema.features.size();
  table.row_bytes = bytes_per_row(plan);
  const bool streamed = streams(source, table);
  fail_together(ranks, [&] {
    for (std::size_t file = 0; file < share.files.size(); ++file)
      refuse_nested_columns(*share.files[file], share.maps[file]);
    check_size(share, table, streamed);
    allocate_columns(share, table);
  });

  std::string remarks = read_side_files(ranks, share, table);
  settle_features(ranks, source, plan, table);
  if (!table.labels.empty() && !table.schema.targets.empty()) table.join_labels();
  if (!table.labels.empty()) require_weight(ranks, share, table);
  if (plan.queries) remarks += fmt::format("; {} queries", check_queries(ranks, share, table));
  table.summary = fmt::format("{}: {} rows, {}; {}{}", share.name(), share.total_rows,
                              describe_features(plan.features), share.files[0]->describe(), remarks);

  const TableRows mine = share.mine;
  auto features = std::make_shared<FileFeatures>(
      std::make_shared<CheckedTable>(CheckedTable{std::move(share), std::move(plan.features)}), mine);
  table.features = features->shape();
  fail_together(ranks, [&] {
    if (!streamed) hold_features(*features, source.threads, table);
  });
  if (streamed) table.streamed_features = std::move(features);
}

FileExpectations expectations_of(const Schema& schema) {
  return {.names = schema.named_features ? schema.features : std::vector<std::string>(),
          .headless = !schema.named_features,
          .sparse_columns = columns_spanned(schema)};
}

FileExpectations expectations_of(const ColumnRoles& roles) {
  if (roles.initial_schema) return expectations_of(*roles.initial_schema);
  std::vector<std::string> names = {roles.label, roles.weight, roles.offset, roles.group};
  for (const auto* list :
       {&roles.features, &roles.ignore, &roles.categorical, &roles.more_labels, &roles.integer_columns}) {
    names.insert(names.end(), list->begin(), list->end());
  }
  FileExpectations expected;
  for (std::string& name : names) {
    if (!name.empty()) (parse_position(name) ? expected.numbers : expected.names).push_back(std::move(name));
  }
  return expected;
}

TableSource as_in_training(TableSource source, const Schema& schema) {
  source.absent_is_missing = source.absent_is_missing || schema.absent_is_missing;
  const Notation& notation = schema.notation;
  source.missing.insert(source.missing.end(), notation.missing.begin(), notation.missing.end());
  source.precedents.decimal_marks = source.precedents.kept_marks = notation.decimal_marks;
  source.precedents.date_orders = date_orders_called(notation.date_order);
  return source;
}

TablePlan plan_labeled_table(Communicator& ranks, const TableSource& source, const ColumnRoles& roles,
                             FileExpectations expected) {
  TablePlan plan;
  plan.share = share_table(ranks, source, std::move(expected));
  if (plan.share.total_rows == 0) throw InputError(plan.share.name() + ": there are no rows");
  plan.labels = {.classes = roles.classes, .objectives = roles.objectives};
  plan.queries = roles.queries;
  return plan;
}

void follow_initial_schema(const Schema& initial, TablePlan& plan, Table& table) {
  if (!is_known_by_order_alone(initial) || plan.share.files[0]->columns().sparse)
    table.schema.features = initial.features;
  table.schema.types = initial.types;
  table.schema.notation = initial.notation;
  plan.features = inherited_rules(initial);
  if (!initial.classes.empty()) plan.labels.known.assign(table.labels.size(), ClassMap(initial.classes));
}

}  // namespace

Table read_training_table(Communicator& ranks, const TableSource& source, const ColumnRoles& roles) {
  const TableSource reading = roles.initial_schema ? as_in_training(source, *roles.initial_schema) : source;
  TablePlan plan = plan_labeled_table(ranks, reading, roles, expectations_of(roles));
  plan.collects_levels = true;
  TableShare& share = plan.share;
  Table table;
  fail_together(ranks, [&] {
    const TableFile& first = *share.files[0];
    const ColumnMap chosen = choose_columns(first, roles, table.warnings);
    name_columns(first.columns(), chosen, table);
    for (const LabelColumn& label : table.labels) {
      if (roles.joins_labels)
        table.schema.targets.push_back(label.name.empty() ? fmt::format("f{}", label.position) : label.name);
    }
    table.schema.absent_is_missing = reading.absent_is_missing && first.columns().sparse;
    for (const auto& file : share.files) share.maps.push_back(follow_columns(*file, first, chosen));
    if (roles.initial_schema) return follow_initial_schema(*roles.initial_schema, plan, table);
    plan.features = declared_rules(share, named_categorical(first, chosen, roles));
    plan.features.follows_order = roles.follows_order;
  });
  fill_table(ranks, reading, std::move(plan), table);
  return table;
}

Table read_validation_table(Communicator& ranks, const TableSource& source, const ColumnRoles& roles,
                            const Table& training) {
  TableSource reading = as_in_training(source, training.schema);
  reading.precedents = training.precedents;
  TablePlan plan = plan_labeled_table(ranks, reading, roles, expectations_of(training.schema));
  plan.features = inherited_rules(training.schema);
  Table table;
  table.schema = training.schema;
  for (const LabelColumn& label : training.labels) {
    table.labels.push_back({label.name, label.position, {}, {}});
    plan.labels.known.emplace_back(label.classes);
  }
  fail_together(ranks, [&] {
    for (const auto& file : plan.share.files)
      plan.share.maps.push_back(match_validation_columns(*file, training, roles));
  });
  fill_table(ranks, source, std::move(plan), table);
  return table;
}

Table read_prediction_table(Communicator& ranks, const TableSource& source, const Schema& schema) {
  FileExpectations expected = expectations_of(schema);
  expected.labeled = false;
  TablePlan plan;
  plan.share = share_table(ranks, as_in_training(source, schema), std::move(expected));
  plan.features = inherited_rules(schema);
  plan.features.unseen_level = kUnseenLevel;
  Table table;
  table.schema = schema;
  if (schema.unnamed_offset && source.offset.empty()) table.warnings.push_back(missing_offset_warning());
  fail_together(ranks, [&] {
    for (const auto& file : plan.share.files) {
      plan.share.maps.push_back(match_prediction_columns(*file, schema, source.offset, table.warnings));
    }
  });
  fill_table(ranks, source, std::move(plan), table);
  return table;
}

}  // namespace shardboost
