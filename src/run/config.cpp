#include <fmt/core.h>
#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <sstream>
#include <string_view>

#include "core/params/convert.hpp"
#include "core/params/lists.hpp"
#include "core/params/names.hpp"
#include "core/params/rival_table.hpp"
#include "core/params/table.hpp"
#include "io/input_file.hpp"
#include "io/text/text.hpp"
#include "run/options.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr std::size_t kMostConfigBytes = 16 << 20;
constexpr int kMostKeyParts = 16;

// toml++ limits the nesting of brackets, but a key such as a.b.c can be long enough to overflow its stack.
void check_key_parts(std::string_view text, std::string_view name) {
  char quote = 0;
  int parts = 1;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (is_line_end(c) || (quote == 0 && (c == ',' || c == '='))) {
      quote = 0;
      parts = 1;
    } else if (quote != 0) {
      if (c == '\\' && quote == '"') ++i;
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (c == '#') {
      i = line_end(text, i) - 1;
    } else if (c == '.' && ++parts > kMostKeyParts) {
      throw InputError(fmt::format("{}:{}: a key has more than {} parts, so this is not a config file", name,
                                   1 + std::ranges::count(text.substr(0, i), '\n'), kMostKeyParts));
    }
  }
}

std::string read_toml_text(const std::filesystem::path& path) {
  InputFile file(path);
  file.decode_text("give a TOML file as the config");
  if (file.bytes().size() > kMostConfigBytes) {
    throw InputError(fmt::format("{} is larger than {} MiB, so it is not a config file", file.name(),
                                 kMostConfigBytes >> 20));
  }
  return std::string(file.bytes());
}

constexpr std::string_view kSections = "data params space cv search select pool";
constexpr std::string_view kIntervalKeys = "low high step log";
constexpr std::string_view kNegation = "no_";

struct Entry {
  std::string key;
  const toml::node* node;
};

// toml++ sorts keys, and a space keeps the order in which it was written.
std::vector<Entry> entries_of(const toml::table& table) {
  std::vector<Entry> entries;
  for (const auto& [key, node] : table) entries.push_back({std::string(key.str()), &node});
  std::ranges::sort(entries, [](const Entry& a, const Entry& b) {
    return a.node->source().begin < b.node->source().begin;
  });
  return entries;
}

// In its section an option goes by its key or its flag; above the first section, by its flag.
const OptionSpec* find_in(std::string_view section, const std::string& key) {
  for (const OptionSpec& spec : option_table()) {
    if (spec.section == section && spec.key == key) return &spec;
  }
  const OptionSpec* spec = find_option(key);
  return spec != nullptr && (section.empty() || spec->section == section) ? spec : nullptr;
}

bool is_parameter(std::string_view key) {
  return find_param(key) != nullptr || find_rival_param(key) != nullptr;
}

std::string advice_for_unknown(std::string_view section, const std::string& key) {
  if (const OptionSpec* spec = find_option(key)) {
    return spec->section.empty() ? fmt::format("{} belongs above the first section", key)
                                 : fmt::format("{} belongs under [{}], as {}", key, spec->section, spec->key);
  }
  if (find_param(key) != nullptr) return fmt::format("{} belongs under [params]", key);
  std::vector<std::string_view> keys;
  for (const OptionSpec& spec : option_table()) {
    if (spec.section == section) keys.push_back(spec.key);
  }
  if (section.empty()) std::ranges::copy(setting_names(), std::back_inserter(keys));
  return fmt::format(R"(unknown key "{}"; did you mean "{}"?)", key, nearest(key, keys));
}

toml::table toml_of(std::span<const Setting> settings) {
  toml::table table;
  for (const Setting& setting : settings) {
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (std::is_same_v<T, std::vector<std::string>>) {
            toml::array items;
            for (const std::string& item : value) items.push_back(item);
            table.insert(setting.name, std::move(items));
          } else {
            table.insert(setting.name, value);
          }
        },
        setting.value);
  }
  return table;
}

class ConfigReader {
 public:
  explicit ConfigReader(std::filesystem::path path) : path_(std::move(path)) {}

  Options read(std::string_view text) && {
    const toml::table file = parse(text);
    for (const Entry& entry : entries_of(file)) {
      if (const toml::table* section = entry.node->as_table()) {
        read_section(entry, *section);
      } else if (find_option(entry.key) == nullptr && is_parameter(entry.key)) {
        read_parameter(entry);
      } else {
        read_option("", entry);
      }
    }
    return std::move(options_);
  }

 private:
  [[nodiscard]] toml::table parse(std::string_view text) const {
    check_key_parts(text, path_.string());
    try {
      return toml::parse(text);
    } catch (const toml::parse_error& error) {
      const toml::source_position place = error.source().begin;
      throw InputError(fmt::format("{}:{}:{}: not valid TOML: {}", path_.string(), place.line, place.column,
                                   error.description()));
    }
  }

  [[nodiscard]] std::string origin_of(const Entry& entry) const {
    return fmt::format("{}:{}", path_.string(), entry.node->source().begin.line);
  }

  [[noreturn]] void refuse_entry(const Entry& entry, std::string_view problem) const {
    throw InputError(fmt::format("{}: {}", origin_of(entry), problem));
  }

  [[nodiscard]] ParamValue scalar_of(const Entry& entry) const {
    if (const auto* text = entry.node->as_string()) return text->get();
    if (const auto* integer = entry.node->as_integer()) return integer->get();
    if (const auto* real = entry.node->as_floating_point()) return real->get();
    if (const auto* truth = entry.node->as_boolean()) return truth->get();
    refuse_entry(entry, fmt::format("{} takes a single number, string or boolean here", entry.key));
  }

  // An array or a table as the text of a list parameter.
  [[nodiscard]] std::string nested_text(const Entry& entry) const {
    std::string items;
    const auto add = [&](const std::string& item) { items += (items.empty() ? "" : ",") + item; };
    if (const toml::array* array = entry.node->as_array()) {
      for (const toml::node& item : *array) add(nested_text({entry.key, &item}));
      return '[' + items + ']';
    }
    if (const toml::table* table = entry.node->as_table()) {
      for (const Entry& item : entries_of(*table))
        add(name_in_list(item.key) + ':' + nested_text({entry.key, item.node}));
      return '{' + items + '}';
    }
    return name_in_list(to_text(scalar_of(entry)));
  }

  [[nodiscard]] ParamValue value_of(const Entry& entry) const {
    const toml::array* array = entry.node->as_array();
    const ParamSpec* spec = find_param(entry.key);
    const bool nests =
        entry.node->is_table() || (array != nullptr && !array->empty() && array->front().is_array());
    if (nests && spec != nullptr && spec->takes_list()) return nested_text(entry);
    if (array == nullptr) return scalar_of(entry);
    std::vector<std::string> items;
    for (const toml::node& item : *array) items.push_back(to_text(scalar_of({entry.key, &item})));
    return items;
  }

  void read_section(const Entry& heading, const toml::table& section) {
    if (!is_one_of(heading.key, kSections)) {
      refuse_entry(heading, fmt::format("unknown section [{}]; did you mean [{}]?", heading.key,
                                        nearest(heading.key, split(kSections))));
    }
    for (const Entry& entry : entries_of(section)) {
      if (heading.key == "params") {
        read_parameter(entry);
      } else if (heading.key == "space") {
        read_dimension(entry);
      } else {
        read_option(heading.key, entry);
      }
    }
  }

  void read_parameter(const Entry& entry) {
    // LightGBM has it among the parameters.
    if (const OptionSpec* option = find_option(entry.key);
        option != nullptr && option->flag == "init-model") {
      return read_option("", entry);
    }
    if (!is_parameter(entry.key) && find_option(entry.key) != nullptr) {
      refuse_entry(entry, advice_for_unknown("params", entry.key));
    }
    const ParamSpec* spec = find_param(entry.key);
    const bool takes_one = spec != nullptr && !spec->takes_list();
    if (takes_one && (entry.node->is_array() || entry.node->is_table())) {
      refuse_entry(
          entry, fmt::format("{} takes one value here; to search several, put it under [space]", entry.key));
    }
    check_setting(options_.settings.emplace_back(Setting{entry.key, value_of(entry), origin_of(entry)}));
  }

  void read_dimension(const Entry& entry) {
    if (const toml::table* interval = entry.node->as_table()) {
      options_.space.emplace_back(entry.key, interval_of(entry, *interval), origin_of(entry));
      return;
    }
    std::vector<ParamValue> listed;
    if (const toml::array* array = entry.node->as_array()) {
      for (const toml::node& item : *array) listed.push_back(value_of({entry.key, &item}));
    } else {
      listed.push_back(scalar_of(entry));
    }
    options_.space.emplace_back(entry.key, std::move(listed), origin_of(entry));
  }

  [[nodiscard]] Interval interval_of(const Entry& dimension, const toml::table& table) const {
    Interval interval;
    for (const Entry& entry : entries_of(table)) {
      if (!is_one_of(entry.key, kIntervalKeys)) {
        refuse_entry(
            entry,
            fmt::format(
                R"({}: unknown key "{}"; did you mean "{}"? A range has low and high, and may have step or log)",
                dimension.key, entry.key, nearest(entry.key, split(kIntervalKeys))));
      }
      const Setting given{fmt::format("{}.{}", dimension.key, entry.key), scalar_of(entry), origin_of(entry)};
      if (entry.key == "log") {
        interval.log = truth_of(given);
        continue;
      }
      const auto number = as_real(given.value);
      if (!number) refuse_value(given, "a number");
      if (entry.key == "low") interval.low = *number;
      if (entry.key == "high") interval.high = *number;
      if (entry.key == "step") interval.step = number;
    }
    if (!table.contains("low") || !table.contains("high")) {
      refuse_entry(dimension, fmt::format("{} needs both low and high", dimension.key));
    }
    return interval;
  }

  void read_option(std::string_view section, const Entry& entry) {
    const std::string key = replaced(entry.key, '-', '_');
    const bool negated = key.starts_with(kNegation);
    const OptionSpec* spec = find_in(section, negated ? key.substr(kNegation.size()) : key);
    if (spec == nullptr || (negated && spec->kind != OptionKind::toggle)) {
      refuse_entry(entry, advice_for_unknown(section, key));
    }
    if (spec->flag == "config") refuse_entry(entry, "a config file cannot name another; leave config out");

    Setting given{entry.key, {}, origin_of(entry)};
    if (spec->kind == OptionKind::paths || spec->kind == OptionKind::columns ||
        (spec->kind == OptionKind::values && entry.node->is_array())) {
      given.value = list_of(*spec, entry);
    } else {
      given.value =
          spec->kind == OptionKind::path ? resolve(entry, to_text(scalar_of(entry))) : scalar_of(entry);
    }
    if (spec->kind == OptionKind::toggle) given.value = truth_of(given) != negated;
    options_.add(*spec, std::move(given));
  }

  [[nodiscard]] std::vector<std::string> list_of(const OptionSpec& spec, const Entry& entry) const {
    const ParamValue value = value_of(entry);
    const std::string text = to_text(value);
    std::vector<std::string> items = {text};
    if (const auto* list = std::get_if<std::vector<std::string>>(&value)) {
      items = *list;
    } else if (spec.kind == OptionKind::columns) {
      const std::vector<std::string_view> columns = split(text, ',');
      items.assign(columns.begin(), columns.end());
    }
    if (items.empty() && !is_one_of(spec.flag, "ignore categorical"))
      refuse_entry(entry, fmt::format("{} lists nothing", entry.key));
    if (spec.kind == OptionKind::paths) {
      for (std::string& item : items) item = resolve(entry, item);
    }
    return items;
  }

  [[nodiscard]] std::string resolve(const Entry& entry, const std::string& path) const {
    if (path.empty()) refuse_entry(entry, fmt::format("{} is empty; give a path", entry.key));
    return path == "-" ? path : (path_.parent_path() / path).string();
  }

  std::filesystem::path path_;
  Options options_;
};

}  // namespace

Options read_config(const std::filesystem::path& path) {
  return ConfigReader(path).read(read_toml_text(path));
}

std::vector<Dimension> read_space(const Settings& dimensions) {
  std::vector<Dimension> space;
  for (const Setting& dimension : dimensions) {
    canonical_name(dimension);  // which refuses what is no parameter, and so no bare key
    const std::string line = fmt::format("space.{} = {}", dimension.name, to_text(dimension.value));
    space.push_back(ConfigReader("the space of " + dimension.name).read(line).space.at(0));
  }
  return space;
}

std::string toml_table(std::string_view name, std::span<const Setting> settings) {
  if (settings.empty()) return {};
  const toml::table file{{name, toml_of(settings)}};
  std::ostringstream text;
  text << '\n' << toml::toml_formatter(file, toml::format_flags::allow_unicode_strings) << '\n';
  return text.str();
}

}  // namespace shardboost
