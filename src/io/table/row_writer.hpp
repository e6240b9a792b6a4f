#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/communicator.hpp"
#include "io/table/class_map.hpp"
#include "io/table/table.hpp"
#include "io/table/table_share.hpp"

namespace shardboost {

// What a table's labels may be.
struct LabelRules {
  bool classes = false;
  std::vector<Objective> objectives{};
  std::vector<ClassMap> known{};  // for each label, the classes that are allowed; empty if any is
};

// Checks all of a row but its features, and stores it in the table, whose columns must have their sizes.
// Each thread has its own. Class labels get provisional numbers until number_classes().
class RowWriter {
 public:
  // It is number `index` of `count` writers.
  RowWriter(Table& table, const TableShare& share, const LabelRules& rules, std::size_t index,
            std::size_t count);

  // Returns whether the row has weight. Throws BadRow.
  bool write(std::size_t local_row, const Row& row, std::size_t file);

  // Collective. Gives the table its classes, and each row the index of its own.
  friend void number_classes(Communicator& ranks, std::span<const RowWriter> writers);

 private:
  struct SeenClasses {
    std::map<std::string, std::size_t, std::less<>> numbers;  // by cell
    std::vector<std::string> spellings;                       // by number
  };

  // Whether the labels are the two bounds of a survival time.
  [[nodiscard]] bool has_bounds() const;
  double label_value(std::size_t label, std::string_view cell, NumberStyle style);
  double group_value(std::string_view cell, NumberStyle style);

  Table* table_;
  const TableShare* share_;
  const LabelRules* rules_;
  std::size_t index_;
  std::size_t count_;
  std::vector<SeenClasses> classes_;
  std::string last_group_;  // a cell
  double last_group_key_ = 0;
};

void number_classes(Communicator& ranks, std::span<const RowWriter> writers);

}  // namespace shardboost
