#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "io/table/table.hpp"
#include "io/table/table_file.hpp"
#include "io/table/table_options.hpp"

namespace shardboost {

// Empty unless the text is all digits.
std::optional<std::size_t> parse_position(std::string_view text);

// Looks up a file's columns. A name matches exactly, or else regardless of case and padding.
// A name that matches several columns is an InputError.
class ColumnFinder {
 public:
  explicit ColumnFinder(const TableFile& file);

  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  // `purpose` completes "there is no column X for ...".
  [[nodiscard]] std::size_t by_name(std::string_view name, std::string_view purpose) const;
  [[nodiscard]] std::size_t by_name_or_position(std::string_view text, std::string_view purpose) const;

 private:
  const TableFile* file_;
  std::unordered_multimap<std::string, std::size_t> by_key_;
};

// The positions in one file of the columns that are read.
struct ColumnMap {
  std::vector<std::size_t> features;
  std::vector<std::size_t> labels;
  std::vector<std::size_t> integers;
  std::optional<std::size_t> weight;
  std::optional<std::size_t> offset;
  std::optional<std::size_t> group;
  // Of a sparse file, by position: the feature, if it is one and holds numbers.
  static constexpr std::uint32_t kNoNumber = ~0U;
  std::vector<std::uint32_t> number_at;

  // Those that are not features.
  [[nodiscard]] std::vector<std::size_t> others() const;
};

// Each function throws InputError, naming the file, if a column is absent or ambiguous.

// Gives the columns of a training table's first file their roles.
ColumnMap choose_columns(const TableFile& file, const ColumnRoles& roles, std::vector<std::string>& warnings);

// The column of groups, which in LibSVM may be the query ids.
std::optional<std::size_t> find_group(const TableFile& file, const ColumnRoles& roles);

// Which of the features `roles` calls categorical.
std::vector<bool> named_categorical(const TableFile& file, const ColumnMap& map, const ColumnRoles& roles);

// Refuses a column that is read and does not hold single values.
void refuse_nested_columns(const TableFile& file, const ColumnMap& map);

// Fills in the schema but for its types, and the names of the other columns.
void name_columns(const FileColumns& columns, const ColumnMap& map, Table& table);

// Finds the columns that `map` picks from `first` in another file of the same table.
ColumnMap follow_columns(const TableFile& file, const TableFile& first, const ColumnMap& map);

// The rest find the features of a training table in another file: by name, or by position if the names were
// made up.

// Whether it has neither names nor a place for the label, as after training on arrays, or in another library.
bool is_known_by_order_alone(const Schema& schema);

// How many columns a sparse file needs, to cover the schema's features and offset.
std::size_t columns_spanned(const Schema& schema);

std::vector<std::size_t> match_features(const TableFile& file, const Schema& schema);

// `offset` names a column in place of the schema's, unless it is empty.
ColumnMap match_prediction_columns(const TableFile& file, const Schema& schema, const std::string& offset,
                                   std::vector<std::string>& warnings);
ColumnMap match_validation_columns(const TableFile& file, const Table& training, const ColumnRoles& roles);

}  // namespace shardboost
