#include "io/text/record_sample.hpp"

#include <fmt/core.h>

#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "io/limits.hpp"
#include "io/text/numbers.hpp"
#include "io/text/record_cursor.hpp"
#include "io/text/text.hpp"
#include "io/text/times.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr std::size_t kMostSampledRecords = 200;
constexpr std::size_t kFewestSampledRecords = 4;
constexpr std::size_t kSampledBytes = 1 << 18;

CellKind kind_of(std::string_view cell) {
  std::optional<double> value = parse_number(cell, {'.', true});
  if (!value) value = parse_number(cell, {',', true});
  if (!value) return read_time(cell).orders.any() && !is_whole_days(cell) ? CellKind::number : CellKind::word;
  return std::isnan(*value) ? CellKind::missing : CellKind::number;
}

}  // namespace

std::vector<Record> sample_records(const InputFile& file, std::string_view text, std::size_t start,
                                   char separator) {
  std::vector<Record> records;
  RecordCursor cursor(text, start, separator);
  while (records.size() < kFewestSampledRecords ||
         (records.size() < kMostSampledRecords && cursor.position() - start < kSampledBytes)) {
    cursor.skip_lines(SkippedLines::without_values);
    if (cursor.position() == text.size()) break;
    Record& record = records.emplace_back();
    record.start = cursor.position();
    cursor.read();
    record.end = cursor.position();
    if (cursor.cells().size() > kMostColumns) {
      throw InputError(
          fmt::format("{}: there are more than {} columns", file.place(record.start), kMostColumns));
    }
    for (const std::string_view cell : cursor.cells()) {
      record.cells.emplace_back(cell);
      record.kinds.push_back(kind_of(cell));
    }
  }
  return records;
}

std::size_t usual_width(Records records) {
  std::map<std::size_t, std::size_t, std::greater<>> counts;
  for (const Record& record : records) counts[record.cells.size()] += record.is_comment() ? 0 : 1;
  return counts.empty()
             ? 0
             : std::ranges::max_element(counts, {}, [](auto entry) { return entry.second; })->first;
}

bool holds_all(const Record& record, std::span<const std::string> names) {
  if (names.empty()) return false;
  std::set<std::string> cells;
  for (const std::string& cell : record.cells) cells.insert(name_key(as_utf8(cell)));
  return std::ranges::all_of(names, [&](const auto& name) { return cells.contains(name_key(name)); });
}

}  // namespace shardboost
