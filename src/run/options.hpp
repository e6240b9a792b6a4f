#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/params/setting.hpp"
#include "core/params/words.hpp"
#include "search/dimension.hpp"

namespace shardboost {

enum class OptionKind : std::uint8_t {
  toggle,   // --NAME or --no-NAME
  value,    // one word or number
  values,   // one, or one per label: the flag repeated, or a TOML array
  columns,  // separated by commas, or a TOML array
  path,     // in a config file, relative to it
  paths,
  setting,  // read with the parameters, since the rivals have names for it too
};

// An option that is no parameter of the model. Flags, config keys, --help, Python's keywords and C's settings
// all come from these. The libraries spell a flag with underscores.
struct OptionSpec {
  std::string_view flag;
  std::string_view section;  // of a config file; empty if the key goes above the first section
  std::string_view key;      // in that section
  OptionKind kind;
  std::string_view placeholder;
  std::string_view commands;  // that take it, separated by spaces
  std::string_view help;

  [[nodiscard]] bool is_for(std::string_view command) const { return is_one_of(command, commands); }
  // The libraries take the others as arguments, or have no use for them.
  [[nodiscard]] bool is_for_libraries() const;
  // Whether it says how a file is read, so that C takes it with the file.
  [[nodiscard]] bool is_for_tables() const;
};

std::span<const OptionSpec> option_table();

bool trains(std::string_view command);

// Null if there is none. An underscore may stand for a dash.
const OptionSpec* find_option(std::string_view flag);

// What the user asked for, by flags, a config file or a library's settings. Options are named by their flags.
// Each getter is empty if the option was not given, and throws InputError if its value is bad.
class Options {
 public:
  Settings settings;             // the parameters, and options of OptionKind::setting
  std::vector<Dimension> space;  // the parameters to search
  bool had_space = false;        // even if flags have fixed all of them

  // Throws InputError if the option already has another value.
  void add(const OptionSpec& spec, Setting given);
  // Takes a library's options and parameters, of which a later option replaces an earlier one. Throws
  // InputError for a name that the command does not take.
  void add_settings(std::string_view command, const Settings& given);
  // Likewise for the settings of a file.
  void add_table_settings(const Settings& given);
  // A parameter that `flags` sets is no longer searched.
  void override_with(const Options& flags);

  [[nodiscard]] const Setting* find(std::string_view flag) const;
  [[nodiscard]] bool has(std::string_view flag) const { return given_.contains(flag); }
  // Throws InputError unless the option was given.
  void require(std::string_view flag) const;

  [[nodiscard]] std::optional<bool> toggle(std::string_view flag) const;
  [[nodiscard]] bool is_on(std::string_view flag) const { return toggle(flag).value_or(false); }
  [[nodiscard]] std::string text(std::string_view flag) const;
  [[nodiscard]] std::vector<std::string> list(std::string_view flag) const;
  // The value that applies to this one of the labels: the only one, or its own of a list.
  [[nodiscard]] std::optional<Setting> for_label(std::string_view flag, std::size_t label) const;
  [[nodiscard]] std::optional<std::int64_t> integer(std::string_view flag, std::int64_t low = INT64_MIN,
                                                    std::int64_t high = INT64_MAX) const;
  [[nodiscard]] std::optional<double> seconds(std::string_view flag) const;
  [[nodiscard]] std::optional<std::size_t> bytes(std::string_view flag) const;

  template <class Value>
  [[nodiscard]] std::optional<Value> choice(
      std::string_view flag, const std::vector<std::pair<std::string_view, Value>>& choices) const {
    const Setting* given = find(flag);
    if (given == nullptr) return std::nullopt;
    std::vector<std::string_view> names;
    for (const auto& [name, value] : choices) {
      if (name == as_word(given->value)) return value;
      names.push_back(name);
    }
    refuse_choice(*given, names);
  }

 private:
  void set(const OptionSpec& spec, Setting given);
  [[noreturn]] static void refuse_choice(const Setting& given, const std::vector<std::string_view>& names);

  std::map<std::string_view, Setting> given_;
};

// The first name of a library's option or parameter. Throws InputError, with the nearest name, if there is
// none.
std::string canonical_library_name(const Setting& setting);

// Throws InputError unless the value is true or false.
bool truth_of(const Setting& given);

// Reads a TOML file, which may hold the options of any command. Its paths are taken relative to it.
// Throws InputError with the file and line.
Options read_config(const std::filesystem::path& path);
// Each value is text as under [space], such as "[15, 63]" or "{ low = 0.1, high = 1 }".
std::vector<Dimension> read_space(const Settings& dimensions);

// A section of a config file, after an empty line. Empty if there are no settings.
std::string toml_table(std::string_view name, std::span<const Setting> settings);

}  // namespace shardboost
