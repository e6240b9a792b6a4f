#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace shardboost {

std::string bytes_text(std::size_t bytes);                          // "1.5 GiB"
std::string duration_text(double seconds);                          // "0.25 s", "3 min 20 s"
std::string count_text(std::int64_t count, std::string_view noun);  // "1 rank", "2 ranks"
std::string score_text(double score);                               // "undefined" for NaN

// Seconds, from a number and one of s, min, h, d and w, such as "7d". Empty unless it is finite and not
// negative.
std::optional<double> parse_duration(std::string_view text);
// "8GiB" and "8G" count in 1024s, "8GB" in 1000s, and "8" is bytes. Empty unless it is at least one byte.
std::optional<std::size_t> parse_bytes(std::string_view text);

}  // namespace shardboost
