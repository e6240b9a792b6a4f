#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string_view>

namespace shardboost {

// What a file says about the values of a column.
enum class StorageType : std::uint8_t {
  untyped,  // cells of text that may spell anything
  number,
  time,      // as seconds since 1970
  text,      // levels, unless they are dates
  category,  // levels
  nested,    // lists, records, or whatever else is not one value
};

// Whether Row::numbers can hold the values.
inline bool is_binary(StorageType stored) {
  return stored == StorageType::number || stored == StorageType::time;
}

// What is asked of a column.
enum class Want : std::uint8_t {
  nothing,
  cell,    // binary values are spelled exactly
  number,  // only of binary values
};

inline constexpr std::size_t kCellSlack = 32;

// By position in the file, and only where they were wanted. An empty cell or NaN is missing.
struct Row {
  std::span<const std::string_view> cells;
  std::span<const double> numbers;
  bool has_slack = false;  // kCellSlack bytes can be read from the start of any feature's cell
  // Signs that its quotes were misread.
  std::size_t joined_rows = 0;  // lines that look like rows, and that quotes made into this one
  bool has_escaped_quotes = false;
  // A row of a sparse file has `cells` only for these ascending positions, and `absent` at all others.
  std::span<const std::size_t> positions{};
  std::string_view absent{};

  [[nodiscard]] std::string_view cell(std::size_t position) const {
    if (positions.empty()) return cells[position];
    const auto found = std::ranges::lower_bound(positions, position);
    return found != positions.end() && *found == position ? cells[found - positions.begin()] : absent;
  }
};

// What is wrong with a row. Whoever moves the cursor adds where it is.
class BadRow : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Goes through the rows of one chunk of a file, and must not be moved past them.
class RowCursor {
 public:
  virtual ~RowCursor() = default;

  // Valid until the next call. Throws BadRow.
  virtual Row next() = 0;
  virtual void skip(std::size_t rows) = 0;
  // Of the row that next() last read, for TableFile::place().
  [[nodiscard]] virtual std::size_t position() const = 0;
};

}  // namespace shardboost
