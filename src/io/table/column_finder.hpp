#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "io/table/table_file.hpp"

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

}  // namespace shardboost
