#pragma once

#include <cstddef>

namespace shardboost {

// Far above real use. They let a damaged file be refused quickly, in bounded memory.
inline constexpr std::size_t kMostColumns = 4'000'000;
inline constexpr std::size_t kMostFeatureColumns = std::size_t{1} << 20;
inline constexpr std::size_t kMostClasses = 10'000;
inline constexpr std::size_t kMostLevels = 4'000'000;  // of one column
inline constexpr std::size_t kLongestLine = std::size_t{64} << 20;

}  // namespace shardboost
