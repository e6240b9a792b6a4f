#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace shardboost {

std::string bytes_text(std::size_t bytes);                          // "1.5 GiB"
std::string duration_text(double seconds);                          // "0.25 s", "3 min 20 s"
std::string count_text(std::int64_t count, std::string_view noun);  // "1 rank", "2 ranks"
std::string score_text(double score);                               // "undefined" for NaN

}  // namespace shardboost
