#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace shardboost {

// The classes of a label column. Spellings of one number, such as 1 and 1.0, are one class.
class ClassMap {
 public:
  // The result does not depend on the order of the spellings, or on repeats.
  explicit ClassMap(const std::vector<std::string>& spellings);

  // Each class's shortest spelling: sorted by value if all are numbers, else as text.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] std::optional<std::size_t> find(std::string_view spelling) const;

 private:
  using Key = std::pair<std::optional<double>, std::string>;
  static Key key_of(std::string_view spelling);

  std::vector<std::string> names_;
  std::map<Key, std::size_t> indexes_;
};

}  // namespace shardboost
