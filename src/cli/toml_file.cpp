#include "cli/toml_file.hpp"

#include <fmt/core.h>

#include <cstddef>
#include <string_view>

#include "io/input_file.hpp"
#include "io/text/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr std::size_t kMostConfigBytes = 16 << 20;
constexpr int kMostKeyParts = 16;

// toml++ limits the nesting of brackets, but a key such as a.b.c can be long enough to overflow its stack.
void check_key_parts(const InputFile& file) {
  const std::string_view text = file.bytes();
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
      throw InputError(fmt::format("{}: a key has more than {} parts, so this is not a config file",
                                   file.place(i), kMostKeyParts));
    }
  }
}

}  // namespace

std::string read_toml_text(const std::filesystem::path& path) {
  InputFile file(path);
  file.decode_text("give a TOML file as the config");
  if (file.bytes().size() > kMostConfigBytes) {
    throw InputError(fmt::format("{} is larger than {} MiB, so it is not a config file", file.name(),
                                 kMostConfigBytes >> 20));
  }
  check_key_parts(file);
  return std::string(file.bytes());
}

}  // namespace shardboost
