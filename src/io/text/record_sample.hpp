#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/input_file.hpp"

// The first records of delimited text, from which its dialect is told.

namespace shardboost {

enum class CellKind : std::uint8_t { missing, number, word };  // dates and times count as numbers

struct Record {
  std::size_t start = 0;
  std::size_t end = 0;
  std::vector<std::string> cells;
  std::vector<CellKind> kinds;
  bool lost_its_mark = false;  // it was a comment, and may be the header

  [[nodiscard]] std::size_t count(CellKind kind) const { return std::ranges::count(kinds, kind); }
  [[nodiscard]] bool is_comment() const { return cells[0].starts_with('#') && kinds[0] == CellKind::word; }
};

using Records = std::span<const Record>;

// From `start` on, less the empty ones. `text` is the beginning of the file's.
std::vector<Record> sample_records(const InputFile& file, std::string_view text, std::size_t start,
                                   char separator);

// The commonest number of cells; of equally common ones, the largest.
std::size_t usual_width(Records records);

// False if there are no names.
bool holds_all(const Record& record, std::span<const std::string> names);

}  // namespace shardboost
