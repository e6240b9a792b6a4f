#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <limits>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "capi/table.hpp"
#include "core/data/levels.hpp"
#include "core/data/sparse_rows.hpp"
#include "core/model/missing_values.hpp"
#include "io/table/class_map.hpp"
#include "io/table/feature_types.hpp"
#include "io/text/cells.hpp"
#include "shardboost/error.hpp"

namespace shardboost::capi {
namespace {

constexpr double kMissingValue = std::numeric_limits<double>::quiet_NaN();

struct Columns {
  std::vector<double> labels, weights, offsets, queries;
  std::vector<double> features{};                  // only if they had to be encoded
  std::optional<SparseMatrix> entries{};           // likewise
  std::shared_ptr<const SparseMatrix> in_order{};  // the table's, since a pool may outlive it
};

class MemoryTable final : public shardboost_table {
 public:
  MemoryTable(const shardboost_rows& rows, const shardboost_entries* entries) {
    const bool is_packed = rows.row_stride == 0 && rows.column_stride == 0;
    features_ = {.data = rows.features,
                 .type = rows.type == SHARDBOOST_FLOAT ? ValueType::float32 : ValueType::float64,
                 .rows = rows.rows,
                 .columns = rows.columns,
                 .row_stride = is_packed ? rows.columns : rows.row_stride,
                 .column_stride = is_packed ? 1 : rows.column_stride};
    if (entries != nullptr) take_entries(*entries);
    const auto copy = [&](const double* values) {
      return values != nullptr ? std::vector<double>(values, values + rows.rows) : std::vector<double>();
    };
    columns_ = {copy(rows.labels), copy(rows.weights), copy(rows.offsets), copy(rows.queries)};
    if (rows.labels != nullptr && rows.label_columns > 1) {
      columns_.labels.assign(rows.labels, rows.labels + rows.rows * rows.label_columns);
      for (std::size_t place = 0; place < rows.label_columns; ++place)
        schema_.targets.push_back(fmt::format("y{}", place));
    }
    schema_.named_features = rows.names != nullptr;
    for (std::size_t column = 0; column < rows.columns; ++column) {
      if (rows.names != nullptr && rows.names[column] == nullptr)
        throw InputError(fmt::format("the name of column {} is NULL", column));
      schema_.features.push_back(rows.names != nullptr ? rows.names[column] : fmt::format("f{}", column));
      if (rows.categories == nullptr || rows.categories[column] == 0) continue;
      schema_.types.resize(rows.columns);
      schema_.types[column] = {FeatureType::Kind::category, levels_of(column)};
    }
    if (std::set(schema_.features.begin(), schema_.features.end()).size() != rows.columns)
      throw InputError("two columns have the same name; give each its own");
  }

  [[nodiscard]] bool has_queries() const override { return !columns_.queries.empty(); }

  [[nodiscard]] ReadRows for_training(const RunSpec& spec) const override {
    Schema schema = schema_;
    if (spec.has_classes) {
      std::set<double> labels;
      for (std::size_t i = 0; i < columns_.labels.size(); ++i) {
        if (counts(i / label_columns()) && !std::isnan(columns_.labels[i])) labels.insert(columns_.labels[i]);
      }
      for (const double label : labels) schema.classes.push_back(canonical_level(label));
    }
    return for_validation(spec, schema);
  }

  [[nodiscard]] ReadRows for_validation(const RunSpec& /*spec*/, const Schema& training) const override {
    if (schema_.targets.size() != training.targets.size())
      throw InputError("the table has another number of labels per row than the training rows");
    const auto columns = std::make_shared<Columns>(columns_);
    if (!training.classes.empty()) encode_classes(columns->labels, training);
    return read(training, columns, kMissingValue);
  }

  [[nodiscard]] ReadRows for_prediction(const Schema& schema) const override {
    if (!schema.offset.empty() && columns_.offsets.size() != features_.rows)
      throw InputError("the model was trained with offsets; give the table some");
    ReadRows rows =
        read(schema, std::make_shared<Columns>(Columns{{}, {}, columns_.offsets, {}}), kUnseenLevel);
    if (schema.unnamed_offset && columns_.offsets.empty()) rows.warnings.push_back(missing_offset_warning());
    return rows;
  }

 private:
  void take_entries(const shardboost_entries& entries) {
    schema_.absent_is_missing = entries.absent_is_missing != 0;
    sparse_ = {entries.starts, entries.columns, features_.data, features_.type,
               schema_.absent_is_missing ? kMissingValue : 0};
    features_ = MatrixView::sparse_rows(&sparse_, features_.rows, features_.columns);
    if (check_sparse_rows(features_, entries.count)) return;
    in_order_ = std::make_shared<SparseMatrix>(features_.columns, sparse_.absent);
    for (std::size_t row = 0; row < features_.rows; ++row) {
      for_each_entry(features_, row,
                     [&](std::size_t column, double value) { in_order_->add(column, value); });
      in_order_->end_row();
    }
    features_ = in_order_->view();
    sparse_ = features_.sparse();
  }

  [[nodiscard]] bool counts(std::size_t row) const {
    return columns_.weights.empty() || columns_.weights[row] > 0;
  }

  [[nodiscard]] std::size_t label_columns() const { return std::max<std::size_t>(schema_.targets.size(), 1); }

  [[nodiscard]] MatrixView view_of(const std::vector<double>& labels) const {
    return MatrixView::row_major(labels.data(), labels.size() / label_columns(), label_columns());
  }

  [[nodiscard]] std::vector<std::string> levels_of(std::size_t column) const {
    std::unordered_map<double, std::int64_t> values;  // spelling one takes far longer than counting it
    for (std::size_t row = 0; row < features_.rows; ++row) {
      const double value = features_.at(row, column);
      if (counts(row) && !std::isnan(value)) ++values[value];
    }
    LevelCounts levels;
    for (const auto& [value, rows] : values) levels[canonical_level(value)] += rows;
    return order_levels(levels);
  }

  void encode_classes(std::vector<double>& labels, const Schema& schema) const {
    const ClassMap classes(schema.classes);
    std::unordered_map<double, double> known;
    for (std::size_t i = 0; i < labels.size(); ++i) {
      const std::size_t row = i / label_columns();
      double& label = labels[i];
      if (counts(row) && !known.contains(label)) {
        const auto index = std::isnan(label) ? std::nullopt : classes.find(canonical_level(label));
        if (!index)
          throw InputError(fmt::format("row {}: the label {} is no class of the training rows", row, label));
        known[label] = static_cast<double>(*index);
      }
      label = counts(row) ? known[label] : 0;
    }
  }

  [[nodiscard]] std::vector<std::size_t> places_of(const Schema& schema) const {
    const bool by_name = schema.named_features && schema_.named_features;
    if (!by_name && schema.features.size() != features_.columns) {
      throw InputError(fmt::format("the model has {} features and the data has {}", schema.features.size(),
                                   features_.columns));
    }
    std::unordered_map<std::string_view, std::size_t> named;
    for (const std::string& name : schema_.features) named.emplace(name, named.size());
    std::vector<std::size_t> places;
    for (const std::string& name : schema.features) {
      if (by_name && !named.contains(name)) throw InputError(fmt::format("no column is named \"{}\"", name));
      places.push_back(by_name ? named[name] : places.size());
    }
    return places;
  }

  // Calls store(row, feature, value) with each value as the engine reads it, and end_row() after each row. Of
  // a sparse table's numbers it leaves out the absent ones.
  template <class Store, class EndRow>
  void encode_values(const Schema& schema, const MatrixView& given, std::span<const std::size_t> places,
                     double unseen_level, std::vector<std::string>& warnings, Store store,
                     EndRow end_row) const {
    const MissingMarkers markers(schema.notation.missing);
    const std::vector<LevelCodes> codes = codes_of(schema);
    std::vector<std::unordered_map<double, std::optional<std::uint16_t>>> codes_by_value(codes.size());
    const auto code_of = [&](std::size_t feature, double value) {
      const auto [known, is_new] = codes_by_value[feature].try_emplace(value);
      if (is_new) known->second = codes[feature].find(canonical_level(value));
      return known->second;
    };
    std::vector<std::size_t> unseen(places.size());
    std::vector<std::size_t> whole;  // the features that have a value in every row
    std::vector<std::optional<std::uint32_t>> by_column(given.columns);
    for (std::size_t feature = 0; feature < places.size(); ++feature) {
      if (given.is_sparse() && !schema.is_category(feature)) {
        by_column[places[feature]] = feature;
      } else {
        whole.push_back(feature);
      }
    }
    for (std::size_t row = 0; row < given.rows; ++row, end_row()) {
      const auto encode = [&](std::size_t feature, double value) {
        if (markers.has(value)) value = kMissingValue;
        if (schema.is_category(feature) && !std::isnan(value)) {
          const auto code = code_of(feature, value);
          value = code ? *code : unseen_level;
          unseen[feature] += !code && counts(row) ? 1 : 0;
        }
        store(row, feature, value);
      };
      for (const std::size_t feature : whole) encode(feature, given.at(row, places[feature]));
      if (!given.is_sparse()) continue;
      for_each_entry(given, row, [&](std::size_t column, double value) {
        if (by_column[column]) encode(*by_column[column], value);
      });
    }
    for (std::size_t feature = 0; feature < places.size(); ++feature) {
      if (unseen[feature] == 0) continue;
      warnings.push_back(
          fmt::format(R"(column "{}" has a level unseen in training in {} of {} rows; it counts as missing)",
                      schema.features[feature], unseen[feature], given.rows));
    }
  }

  Features encode_features(const Schema& schema, Columns& columns, double unseen_level,
                           std::vector<std::string>& warnings) const {
    const std::vector<std::size_t> places = places_of(schema);
    const MissingMarkers markers(schema.notation.missing);
    MatrixView given = features_;
    SparseRows sparse = sparse_;
    if (schema.absent_is_missing || markers.has(0.0)) sparse.absent = kMissingValue;
    if (given.is_sparse()) given.data = &sparse;
    if (schema.types.empty() && markers.numbers().empty() && places.size() == given.columns &&
        std::ranges::is_sorted(places))
      return Features(given);
    if (given.is_sparse()) {
      SparseMatrix& entries = columns.entries.emplace(places.size(), sparse.absent);
      const auto store = [&](std::size_t, std::size_t feature, double value) { entries.add(feature, value); };
      encode_values(schema, given, places, unseen_level, warnings, store, [&] { entries.end_row(); });
      return Features(entries.view());
    }
    columns.features.resize(given.rows * places.size());
    const auto store = [&](std::size_t row, std::size_t feature, double value) {
      columns.features[row * places.size() + feature] = value;
    };
    encode_values(schema, given, places, unseen_level, warnings, store, [] {});
    return Features(MatrixView::row_major(columns.features.data(), given.rows, places.size()));
  }

  [[nodiscard]] ReadRows read(const Schema& schema, const std::shared_ptr<Columns>& columns,
                              double unseen_level) const {
    std::vector<std::string> warnings;
    columns->in_order = in_order_;
    const Features features = encode_features(schema, *columns, unseen_level, warnings);
    return {schema,
            {features, view_of(columns->labels), MatrixView::column(columns->weights),
             MatrixView::column(columns->offsets), MatrixView::column(columns->queries)},
            columns,
            {},
            std::move(warnings)};
  }

  MatrixView features_;
  SparseRows sparse_;
  std::shared_ptr<SparseMatrix> in_order_;  // a copy of entries whose columns did not ascend
  Columns columns_;
  Schema schema_;
};

}  // namespace

std::unique_ptr<shardboost_table> make_memory_table(const shardboost_rows& given,
                                                    const shardboost_entries* entries) {
  // Each size that the struct has had is taken, with zeros for the members beyond it.
  if (given.struct_size != sizeof given && given.struct_size != offsetof(shardboost_rows, label_columns))
    throw InputError("struct_size must be sizeof(shardboost_rows), from a header no newer than the library");
  shardboost_rows rows{};
  std::memcpy(&rows, &given, given.struct_size);
  unsigned type = 0;  // C lets it hold any number, which C++ must not read as the enumeration
  std::memcpy(&type, &rows.type, sizeof type);
  if (type > SHARDBOOST_DOUBLE) throw InputError("the type must be SHARDBOOST_FLOAT or SHARDBOOST_DOUBLE");
  if (entries != nullptr) {
    if (entries->struct_size != sizeof(shardboost_entries))
      throw InputError(
          "struct_size must be sizeof(shardboost_entries), from a header no newer than the library");
    if (entries->starts == nullptr || (entries->columns == nullptr && entries->count != 0))
      throw InputError("the starts or the columns of the entries are NULL");
  }
  if (rows.features == nullptr && (entries != nullptr ? entries->count : rows.rows) != 0)
    throw InputError("the features are NULL");
  return std::make_unique<MemoryTable>(rows, entries);
}

}  // namespace shardboost::capi
