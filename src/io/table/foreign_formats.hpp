#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

// Recognises what people mistake for a file that we read, so that the refusal can name it.

namespace shardboost {

// Of a file's first bytes, enough to tell it by.
inline constexpr std::size_t kSignatureBytes = 512;

struct ForeignFormat {
  std::string_view name;      // completes "the file is ..."
  std::string_view remedy{};  // empty if that depends on what the file was to hold
};

std::optional<ForeignFormat> foreign_binary_format(std::string_view signature);
// Of what was decoded as text, but is neither delimited nor LibSVM.
std::optional<ForeignFormat> foreign_text_format(std::string_view text);

}  // namespace shardboost
