#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace shardboost {

// Builds CSV in memory: csv.text("a").number(0.1).end_row().
class CsvWriter {
 public:
  // Quoted where needed. Text that a spreadsheet would run as a formula gets an apostrophe in front.
  CsvWriter& text(std::string_view value);
  // The shortest digits that read back as the same double. NaN is an empty cell.
  CsvWriter& number(double value);
  CsvWriter& integer(std::int64_t value);
  CsvWriter& end_row();

  [[nodiscard]] const std::string& str() const { return csv_; }

 private:
  void start_cell();

  std::string csv_;
  std::size_t row_start_ = 0;
  bool row_has_cells_ = false;
};

}  // namespace shardboost
