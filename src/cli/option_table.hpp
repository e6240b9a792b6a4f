#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/params/words.hpp"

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

// An option that is no parameter of the model. Flags, config keys and --help all come from these.
struct OptionSpec {
  std::string_view flag;
  std::string_view section;  // of a config file; empty if the key goes above the first section
  std::string_view key;      // in that section
  OptionKind kind;
  std::string_view placeholder;
  std::string_view commands;  // that take it, separated by spaces
  std::string_view help;

  [[nodiscard]] bool is_for(std::string_view command) const { return is_one_of(command, commands); }
};

std::span<const OptionSpec> option_table();

bool trains(std::string_view command);

// Null if there is none. An underscore may stand for a dash.
const OptionSpec* find_option(std::string_view flag);

}  // namespace shardboost
