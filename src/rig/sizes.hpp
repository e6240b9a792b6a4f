#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace shardboost {

// "8GiB" and "8G" count in 1024s, "8GB" in 1000s, and "8" is bytes. Empty unless it is at least one byte.
std::optional<std::size_t> parse_bytes(std::string_view text);

}  // namespace shardboost
