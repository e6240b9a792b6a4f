#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <variant>

#include "core/tree/split.hpp"

// How a tree stores a row's quantized derivatives (a Term) and the sums of a bin (a Cell). Every format is
// exact, and a tree takes the narrowest that its sums fit.
namespace shardboost::cpu {

// The row count lies in the low bits of the first word, under the gradient, so that one add serves a cell.
// Without kHessians there is no second word, and hessians equal row counts.
template <bool kHessians>
class PackedFormat {
 public:
  using TwoWords [[gnu::vector_size(16)]] = std::uint64_t;
  using Cell = std::conditional_t<kHessians, TwoWords, std::uint64_t>;
  using Term = Cell;
  using Exact = double;  // holds any sum, or difference of sums
  static constexpr std::size_t kWords = kHessians ? 2 : 1;

  explicit PackedFormat(RowIndex rows) : count_bits_(bits_in(rows)) {}

  // `gradient` bounds the size of any set of rows' sum.
  [[nodiscard]] bool holds(std::int64_t gradient, std::int64_t hessian) const {
    return gradient >> lesser(63 - count_bits_, kExactBits) == 0 && hessian >> kExactBits == 0;
  }

  // This and sums_at() go by words, since a loop over values that are vectors already is not vectorized.
  void set_term(Term* terms, std::size_t row, std::int64_t gradient, std::int64_t hessian) const {
    std::uint64_t* words = reinterpret_cast<std::uint64_t*>(terms) + row * kWords;
    words[0] = (static_cast<std::uint64_t>(gradient) << count_bits_) + 1;
    if constexpr (kHessians) words[1] = hessian;
  }

  [[nodiscard]] Sums sums_at(const Cell* cells, std::size_t index) const {
    const std::int64_t* words = reinterpret_cast<const std::int64_t*>(cells) + index * kWords;
    const std::int64_t rows = words[0] & ((std::int64_t{1} << count_bits_) - 1);
    return {words[0] >> count_bits_, kHessians ? words[kWords - 1] : rows, rows};
  }

  static Cell cell_of(Term term) { return term; }

  // It is 0 for an empty cell, and changes whenever rows are added.
  static std::uint64_t stamp(Cell cell) {
    if constexpr (kHessians) {
      return cell[0];
    } else {
      return cell;
    }
  }

  // Unlike a cast, these are instructions that AVX2 has.
  static Exact exact(std::int64_t sum) {
    constexpr double kAnchor = 0x1.8p52;
    return bits_as<double>(sum + bits_as<std::int64_t>(kAnchor)) - kAnchor;
  }

 private:
  static constexpr int kExactBits = 51;

  int count_bits_;
};

// For tens of millions of rows, or extreme outliers.
struct WideFormat {
  using Cell = Sums;
  using Exact = std::int64_t;
  struct Term {
    std::int64_t gradient;
    std::int64_t hessian;
  };

  static void set_term(Term* terms, std::size_t row, std::int64_t gradient, std::int64_t hessian) {
    terms[row] = {gradient, hessian};
  }
  static Sums sums_at(const Cell* cells, std::size_t index) { return cells[index]; }
  static Cell cell_of(Term term) { return {term.gradient, term.hessian, 1}; }
  static std::uint64_t stamp(const Cell& cell) { return cell.rows; }
  static Exact exact(std::int64_t sum) { return sum; }
};

using CellFormat = std::variant<PackedFormat<false>, PackedFormat<true>, WideFormat>;

inline std::size_t cell_words_of(const CellFormat& format) {
  return std::visit(
      []<class Format>(const Format&) { return sizeof(typename Format::Cell) / sizeof(std::int64_t); },
      format);
}

}  // namespace shardboost::cpu
