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

std::string escaped(char letter) {
  if (is_control(letter)) return fmt::format("\\u{:04x}", int{letter});
  return letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
}

// Takes a name in either kind of quotes, or else all before the first of `ends`, and gives a JSON string.
std::string take_json_string(std::string_view& text, std::string_view ends) {
  const char quote = text.starts_with('"') || text.starts_with('\'') ? text.front() : '\0';
  std::string json = "\"";
  std::size_t end = quote != 0 ? 1 : std::min(text.find_first_of(ends), text.size());
  for (const char letter : stripped(text.substr(0, quote != 0 ? 0 : end))) json += escaped(letter);
  for (; quote != 0 && end < text.size() && text[end] != quote; ++end) {
    const bool escapes = text[end] == '\\' && ++end < text.size();
    if (end < text.size())
      json += escapes && text[end] != '\'' ? std::string{'\\', text[end]} : escaped(text[end]);
  }
  const bool is_whole = quote == 0 ? end != 0 : end++ < text.size();
  text = stripped(text.substr(std::min(end, text.size())));
  return is_whole ? json + '"' : "?";
}

// Items between commas as a JSON array, in which each is a string, or a pair if a colon follows its quotes.
// With `nests`, an item in any kind of brackets is an array too.
nlohmann::json parse_list(std::string_view text, bool nests) {
  std::string json = "[";
  const auto drop_last_comma = [&] {
    json.resize(json.size() - (json.ends_with(',') && !json.ends_with("[,") ? 1 : 0));
  };
  for (char closer = 0; !text.empty();) {
    if (const char opens = nests ? closer_of(text) : '\0';
        opens != 0 || text.front() == ',' || text.front() == closer) {
      if (text.front() == closer) drop_last_comma();
      json += opens != 0 ? '[' : text.front() == ',' ? ',' : ']';
      closer = text.front() == ',' ? closer : opens;
      text = stripped(text.substr(1));
    } else if (const std::string item = take_json_string(text, std::string{',', closer});
               !nests && text.starts_with(':')) {
      json += fmt::format("[{},{}]", item, take_json_string(text, ","));
    } else {
      json += item;
    }
  }
  drop_last_comma();
  return nlohmann::json::parse(json + ']', nullptr, false);
}

}  // namespace

bool is_nothing(const ParamValue& value) {
  const std::string word = as_word(value);
  return word.empty() || is_one_of(word, "none null") || (is_bracketed(word) && inside(word).empty());
}

std::vector<NamedNumber> parse_named_numbers(const Setting& setting, std::string_view expected) {
  if (is_nothing(setting.value)) return {};
  const std::string whole = to_text(setting.value);
  const std::string_view text = stripped(whole);
  const nlohmann::json items = parse_list(is_bracketed(text) ? inside(text) : text, false);
  if (items.is_discarded()) refuse_value(setting, expected);
  std::vector<NamedNumber> numbers;
  std::set<std::string> seen;
  for (const nlohmann::json& item : items) {
    const std::string last = item.back();
    const std::size_t colon = item.is_array() ? 0 : last.rfind(':');
    const bool has_name = colon != std::string::npos;
    const std::string name = item.is_array() ? item.front().get<std::string>()
                                             : std::string(stripped(last.substr(0, has_name ? colon : 0)));
    const auto value = as_real(last.substr(colon + 1));
    if (!value || name.empty() == has_name || (!numbers.empty() && name.empty() != numbers[0].name.empty()))
      refuse_value(setting, expected);
    if (!name.empty() && !seen.insert(name).second)
      refuse(setting, fmt::format("{} names \"{}\" twice; give it once", setting.name, name));
    numbers.push_back({name, *value + 0.0});  // -0.0 would be written differently
  }
  return numbers;
}

std::vector<FeatureSet> parse_feature_sets(const Setting& setting, std::string_view expected) {
  if (is_nothing(setting.value)) return {};
  const std::string whole = to_text(setting.value);
  const std::string_view text = stripped(whole);
  const bool is_nested = is_bracketed(text) && closer_of(inside(text)) != 0;
  const nlohmann::json items = parse_list(is_nested ? inside(text) : text, true);
  try {
    return closer_of(text) != 0 ? items : nlohmann::json::array({items});
  } catch (const nlohmann::json::type_error&) {
    refuse_value(setting, expected);
  }
}

std::string name_in_list(std::string_view name) {
  const bool is_plain = !name.empty() && stripped(name) == name && std::ranges::none_of(name, is_control) &&
                        name.find_first_of("[](){},:'\"\\") == std::string_view::npos;
  if (is_plain) return std::string(name);
  std::string text = "\"";
  for (const char letter : name) text += escaped(letter);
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
