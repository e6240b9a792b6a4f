#pragma once

#include <fmt/core.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/text.hpp"
#include "shardboost/error.hpp"

// Reads the JSON of a model file, ours or XGBoost's.
namespace shardboost::json_reader {

using Json = nlohmann::json;

inline constexpr int kDeepestNesting = 16;
inline constexpr std::int64_t kLargestInteger = std::numeric_limits<std::int64_t>::max();

// Deep nesting costs the parser far more memory than the text takes.
inline void check_nesting(std::string_view text) {
  std::int64_t depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    if (in_string) {
      i += c == '\\' ? 1 : 0;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if ((c == '[' || c == '{') && ++depth > kDeepestNesting) {
      throw InputError(fmt::format("it is nested more than {} deep, so it is not a model", kDeepestNesting));
    }
  }
}

inline Json parse_json(std::string_view text) {
  check_nesting(text);
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    if (error.byte > text.size()) throw InputError("the model file is cut short; copy or train it again");
    throw InputError(fmt::format("line {} is not valid JSON, so this is not a model file, or it is damaged",
                                 line_number(text, error.byte - 1)));
  } catch (const Json::out_of_range&) {
    throw InputError("it holds a number that is too large, so the model file is damaged");
  }
}

// A named member of the file, which may be damaged in any way.
// Its readers throw InputError if it is not what they ask for.
class Member {
 public:
  Member(const Json& parent, const char* name) : name_(name) {
    const auto found = parent.find(name);
    if (found == parent.end()) throw InputError(fmt::format("\"{}\" is missing", name));
    value_ = &*found;
  }

  [[nodiscard]] const Json& json() const { return *value_; }
  [[nodiscard]] Member at(const char* name) const { return {*value_, name}; }

  [[nodiscard]] std::size_t size() const {
    require(value_->is_array(), "a list");
    return value_->size();
  }
  // Below size().
  Member operator[](std::size_t index) const {
    Member item = *this;
    item.value_ = &(*value_)[index];
    return item;
  }

  [[nodiscard]] std::int64_t integer(std::int64_t lowest, std::int64_t highest) const {
    const bool fits = value_->is_number_integer() &&
                      !(value_->is_number_unsigned() && value_->get<std::uint64_t>() > kLargestInteger);
    const std::int64_t value = fits ? value_->get<std::int64_t>() : 0;
    if (!fits || value < lowest || value > highest)
      refuse(fmt::format("a whole number from {} to {}", lowest, highest));
    return value;
  }
  [[nodiscard]] double finite() const {
    require(value_->is_number(), "a finite number");
    return value_->get<double>();
  }
  [[nodiscard]] double threshold() const {
    if (value_->is_string() && (text() == "inf" || text() == "-inf"))
      return text() == "inf" ? HUGE_VAL : -HUGE_VAL;
    return finite();
  }
  [[nodiscard]] bool boolean() const {
    require(value_->is_boolean(), "true or false");
    return value_->get<bool>();
  }
  [[nodiscard]] std::string text() const {
    require(value_->is_string(), "text");
    return value_->get<std::string>();
  }
  [[nodiscard]] std::vector<std::string> texts() const {
    std::vector<std::string> items(size());
    for (std::size_t i = 0; i < items.size(); ++i) items[i] = (*this)[i].text();
    return items;
  }

  void require(bool holds, std::string_view expected) const {
    if (!holds) refuse(expected);
  }

 private:
  [[noreturn]] void refuse(std::string_view expected) const {
    throw InputError(
        fmt::format("\"{}\" holds {}{} where {} is expected", name_, value_->is_string() ? "the text " : "",
                    shown(value_->is_string() ? value_->get<std::string>() : value_->dump()), expected));
  }

  const char* name_;
  const Json* value_ = nullptr;
};

template <class T>
bool all_distinct(const std::vector<T>& items) {
  return std::set<T>(items.begin(), items.end()).size() == items.size();
}

}  // namespace shardboost::json_reader
