#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "io/text/text.hpp"

namespace shardboost {

struct DigitRun {
  int value = 0;
  int length = 0;
};

// Each member removes what it returns from the front of the text.
class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  // One of these characters, or else 0.
  char one_of(std::string_view characters) {
    if (rest_.empty() || characters.find(rest_.front()) == std::string_view::npos) return 0;
    const char found = rest_.front();
    rest_.remove_prefix(1);
    return found;
  }

  void skip(std::string_view characters) {
    while (one_of(characters) != 0) {
    }
  }

  DigitRun digits(int most) {
    DigitRun run;
    for (; run.length < most && !rest_.empty() && is_digit(rest_.front()); ++run.length) {
      run.value = 10 * run.value + (rest_.front() - '0');
      rest_.remove_prefix(1);
    }
    return run;
  }

  // In lower case.
  std::string word() {
    const auto is_letter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
    const std::string_view letters(rest_.begin(), std::ranges::find_if_not(rest_, is_letter));
    rest_.remove_prefix(letters.size());
    return folded(letters);
  }

 private:
  std::string_view rest_;
};

}  // namespace shardboost
