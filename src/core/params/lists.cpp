#include "core/params/lists.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/params/words.hpp"

namespace shardboost {
namespace {

constexpr std::string_view kOpeners = "[({";
constexpr std::string_view kClosers = "])}";

// The bracket that closes the one that `text` starts with, or 0.
char closer_of(std::string_view text) {
  const std::size_t kind = text.empty() ? std::string_view::npos : kOpeners.find(text.front());
  return kind == std::string_view::npos ? '\0' : kClosers[kind];
}

bool is_bracketed(std::string_view text) { return closer_of(text) != 0 && text.back() == closer_of(text); }
std::string_view inside(std::string_view bracketed) {
  return stripped(bracketed.substr(1, bracketed.size() - 2));
}
bool is_control(char letter) { return static_cast<unsigned char>(letter) < 0x20; }

class ListCursor {
 public:
  ListCursor(const Setting& setting, std::string_view expected, std::string_view text)
      : setting_(&setting), expected_(expected), rest_(text) {}

  std::vector<NamedNumber> named_numbers() {
    std::vector<NamedNumber> numbers;
    while (!rest_.empty()) {
      numbers.push_back(named_number());
      require(numbers.back().name.empty() == numbers.front().name.empty());
      require(take(',') || rest_.empty());
    }
    return numbers;
  }

  std::vector<FeatureSet> sets() {
    if (closer_of(rest_) == 0) return {names_until('\0')};
    std::vector<FeatureSet> all;
    while (!rest_.empty()) {
      const char closer = closer_of(rest_);
      require(closer != 0);
      take(rest_.front());
      all.push_back(names_until(closer));
      require(take(',') || rest_.empty());
    }
    return all;
  }

 private:
  void require(bool holds) const {
    if (!holds) refuse_value(*setting_, expected_);
  }

  bool take(char mark) {
    if (!rest_.starts_with(mark)) return false;
    rest_ = stripped(rest_.substr(1));
    return true;
  }

  char next() {
    require(!rest_.empty());
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    return letter;
  }

  std::string_view bare_until(char closer) {
    const std::size_t end = std::min({rest_.find(','), rest_.find(closer), rest_.size()});
    const std::string_view text = stripped(rest_.substr(0, end));
    rest_.remove_prefix(end);
    require(!text.empty());
    return text;
  }

  // A whole run of JSON's escapes, since two may make one character. Python's \' is none of them.
  std::string escapes() {
    std::size_t length = 0;
    while (length + 1 < rest_.size() && rest_[length] == '\\' && rest_[length + 1] != '\'')
      length += rest_[length + 1] == 'u' ? 6 : 2;
    require(length > 0 && length <= rest_.size());
    const auto text = nlohmann::json::parse(fmt::format("\"{}\"", rest_.substr(0, length)), nullptr, false);
    require(text.is_string());
    rest_.remove_prefix(length);
    return text.get<std::string>();
  }

  [[nodiscard]] bool at_quote() const { return rest_.starts_with('"') || rest_.starts_with('\''); }

  std::string quoted_name() {
    const char quote = next();
    std::string name;
    while (!rest_.starts_with(quote)) {
      if (rest_.starts_with("\\'")) next();
      name += rest_.starts_with('\\') ? escapes() : std::string(1, next());
    }
    take(quote);
    return name;
  }

  NamedNumber named_number() {
    NamedNumber entry;
    std::string_view number;
    if (at_quote()) {
      entry.name = quoted_name();
      require(!entry.name.empty() && take(':'));
      number = bare_until(',');
    } else {
      number = bare_until(',');
      if (const std::size_t colon = number.rfind(':'); colon != std::string_view::npos) {
        entry.name = stripped(number.substr(0, colon));
        require(!entry.name.empty());
        number.remove_prefix(colon + 1);
      }
    }
    const auto value = as_real(std::string(number));
    require(value.has_value());
    entry.value = *value == 0 ? 0 : *value;  // -0.0 would be written differently
    return entry;
  }

  // A closer of 0 is the end of the text.
  FeatureSet names_until(char closer) {
    const auto take_end = [&] { return closer == 0 ? rest_.empty() : take(closer); };
    FeatureSet names;
    while (!take_end()) {
      require(closer_of(rest_) == 0);
      names.push_back(at_quote() ? quoted_name() : std::string(bare_until(closer)));
      if (take_end()) break;
      require(take(','));
    }
    return names;
  }

  const Setting* setting_;
  std::string_view expected_;
  std::string_view rest_;
};

}  // namespace

bool is_nothing(const ParamValue& value) {
  const std::string word = as_word(value);
  return word.empty() || is_one_of(word, "none null") || (is_bracketed(word) && inside(word).empty());
}

std::vector<NamedNumber> parse_named_numbers(const Setting& setting, std::string_view expected) {
  if (is_nothing(setting.value)) return {};
  const std::string whole = to_text(setting.value);
  const std::string_view text = stripped(whole);
  std::vector<NamedNumber> numbers =
      ListCursor(setting, expected, is_bracketed(text) ? inside(text) : text).named_numbers();
  std::set<std::string_view> seen;
  for (const NamedNumber& entry : numbers) {
    if (!entry.name.empty() && !seen.insert(entry.name).second) {
      refuse(setting, fmt::format("{} names \"{}\" twice; give it once", setting.name, entry.name));
    }
  }
  return numbers;
}

std::vector<FeatureSet> parse_feature_sets(const Setting& setting, std::string_view expected) {
  if (is_nothing(setting.value)) return {};
  const std::string whole = to_text(setting.value);
  const std::string_view text = stripped(whole);
  const bool is_nested = is_bracketed(text) && closer_of(inside(text)) != 0;
  return ListCursor(setting, expected, is_nested ? inside(text) : text).sets();
}

std::string name_in_list(std::string_view name) {
  const bool is_plain = !name.empty() && stripped(name) == name && std::ranges::none_of(name, is_control) &&
                        name.find_first_of("[](){},:'\"\\") == std::string_view::npos;
  if (is_plain) return std::string(name);
  std::string text = "\"";
  for (const char letter : name) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += is_control(letter) ? fmt::format("\\u{:04x}", int{letter}) : std::string(1, letter);
  }
  return text + '"';
}

std::string list_text(const std::vector<NamedNumber>& numbers) {
  std::string text;
  for (const auto& [name, value] : numbers) {
    text +=
        fmt::format("{}{}{}", text.empty() ? "" : ",", name.empty() ? "" : name_in_list(name) + ':', value);
  }
  return text;
}

std::string list_text(const std::vector<FeatureSet>& sets) {
  std::vector<std::string> texts;
  texts.reserve(sets.size());
  for (FeatureSet names : sets) {
    std::ranges::transform(names, names.begin(), name_in_list);
    texts.push_back(fmt::format("[{}]", fmt::join(names, ",")));
  }
  return fmt::format("[{}]", fmt::join(texts, ","));
}

}  // namespace shardboost
