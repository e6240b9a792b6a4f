#pragma once

namespace shardboost::lightgbm {

// The bits of a split's decision_type. With neither of the last two, NaN counts as zero.
inline constexpr int kByCategory = 1;
inline constexpr int kDefaultLeft = 2;
inline constexpr int kZeroIsMissing = 4;
inline constexpr int kNanIsMissing = 8;

inline constexpr int kWordBits = 32;  // in a set of categories

}  // namespace shardboost::lightgbm
