#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/util/portable.hpp"

namespace shardboost {

template <class Value>
struct Choice {
  Value value;
  std::string_view name;
  std::string_view aliases;  // separated by spaces
  std::string_view help;
};

// The descriptors of an enumeration's values, in its order. Each is a type whose constant kSpec is for the
// host, and whose static formulas kernels reach through visit(), without an indirect call.
template <class First, class... Rest>
struct DescriptorList {
  static constexpr std::array kSpecs{First::kSpec, Rest::kSpec...};
  static constexpr std::array kChoices{First::kSpec.choice, Rest::kSpec.choice...};

  // Returns work(the descriptor at `index`).
  template <class Work>
  static SHARDBOOST_HD auto visit([[maybe_unused]] std::uint32_t index, Work work) {
    if constexpr (sizeof...(Rest) != 0) {
      if (index != 0) return DescriptorList<Rest...>::visit(index - 1, work);
    }
    return work(First{});
  }

  // A bit for each descriptor whose spec has this value, since device code can read only scalar constants.
  template <class Spec, class Value>
  static constexpr std::uint64_t where(Value Spec::*member, Value value) {
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < kSpecs.size(); ++i) bits |= std::uint64_t{kSpecs[i].*member == value} << i;
    return bits;
  }
};

template <class Enum>
SHARDBOOST_HD bool is_among(Enum value, std::uint64_t bits) {
  return (bits >> static_cast<std::uint32_t>(value) & 1) != 0;
}

}  // namespace shardboost
