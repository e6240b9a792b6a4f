#include "core/data/cut_sample.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <utility>

#include "core/util/interruption.hpp"
#include "core/util/math.hpp"
#include "core/util/parallel.hpp"
#include "core/util/random.hpp"

namespace shardboost {
namespace {

std::int64_t sample_size(const Dataset& data) {
  constexpr std::int64_t kSampleValues = std::int64_t{1} << 26;
  constexpr std::int64_t kFewestSampleRows = std::int64_t{1} << 15;
  constexpr std::int64_t kMostSampleRows = std::int64_t{1} << 17;
  const auto features = static_cast<std::int64_t>(data.schema().features.size());
  return std::min(data.total_training_rows(),
                  std::clamp(kSampleValues / features, kFewestSampleRows, kMostSampleRows));
}

std::vector<RowIndex> own_sampled_rows(const Dataset& data) {
  const std::int64_t total = data.total_training_rows();
  const std::int64_t size = sample_size(data);
  const auto row_of = [=, first_row = data.first_row()](std::int64_t i) {
    const std::int64_t start = i * total / size;
    const std::int64_t length = (i + 1) * total / size - start;
    return start + static_cast<std::int64_t>(hash_of(key_for(Purpose::cut_sample, 0), i) % length) -
           first_row;
  };
  const auto drawn_before = [&](std::int64_t row) {
    return count_leading(size, [&](std::int64_t i) { return row_of(i) < row; });
  };
  const std::int64_t first = drawn_before(0);
  std::vector<RowIndex> rows(drawn_before(static_cast<std::int64_t>(data.training().size())) - first);
  parallel_ranges(rows.size(), kRowsPerChunk, default_threads(),
                  [&](std::size_t begin, std::size_t end, int) {
                    for (std::size_t i = begin; i < end; ++i)
                      rows[i] = row_of(first + static_cast<std::int64_t>(i));
                  });
  return rows;
}

// Fills `values` with [column][row], for `count` columns from `first`.
template <class Stored, class Value>
void transpose(const MatrixView& rows, std::size_t first, std::size_t count, Value* values) {
  constexpr std::size_t kRowsInCache = 64;
  constexpr std::size_t kRowsPerTask = 16 * kRowsInCache;
  parallel_ranges(rows.rows, kRowsPerTask, default_threads(), [=](std::size_t begin, std::size_t end, int) {
    for (std::array<std::size_t, kRowsInCache> offsets{}; begin < end; begin += kRowsInCache) {
      const std::size_t length = std::min(kRowsInCache, end - begin);
      for (std::size_t i = 0; i < length; ++i) offsets[i] = rows.offset_of(begin + i);
      for (std::size_t column = 0; column < count; ++column) {
        const Stored* from = static_cast<const Stored*>(rows.data) + (first + column) * rows.column_stride;
        Value* to = values + column * rows.rows + begin;
        for (std::size_t i = 0; i < length; ++i) to[i] = static_cast<Value>(from[offsets[i]]);
      }
    }
  });
}

}  // namespace

CutSample::CutSample(const Dataset& data, bool by_weight, std::size_t most_bytes)
    : ranks_(&data.ranks()),
      rows_(sample_size(data)),
      own_(data.training().features),
      source_(data.training().source),
      most_bytes_(most_bytes) {
  if (by_weight) {
    draw_by_weight(data);
  } else {
    own_rows_ = own_sampled_rows(data);
  }
  if (own_.picked_rows != nullptr) {
    for (RowIndex& row : own_rows_) row = own_.picked_rows[row];
  }
  own_.rows = own_rows_.size();
  own_.picked_rows = own_rows_.data();
}

// Unless `storage_` has these features, fills it with them and as many later ones as there is room for.
void CutSample::fetch(std::size_t first, std::size_t count) {
  constexpr std::size_t kValuesPerFetch = std::size_t{1} << 20;
  if (source_ == nullptr || own_.rows == 0 || first + count <= first_fetched_ + fetched_) return;
  first_fetched_ = first;
  fetched_ = std::clamp(most_bytes_ / sizeof(double) / own_.rows, count, own_.columns - first);
  if (fetched_ == own_.columns) {
    storage_ = source_->gather(own_rows_);
    return;
  }
  storage_.resize(own_.rows * fetched_);
  const std::size_t at_once = divide_up(kValuesPerFetch, own_.columns);
  for (std::size_t row = 0; row < own_.rows; row += at_once) {
    const std::size_t rows = std::min(at_once, own_.rows - row);
    const std::vector<double> values = source_->gather({&own_rows_[row], rows});
    for (std::size_t i = 0; i < rows; ++i)
      std::copy_n(&values[i * own_.columns + first], fetched_, &storage_[(row + i) * fetched_]);
  }
}

// Each row is drawn on its own, and stands for its weight over its chance.
void CutSample::draw_by_weight(const Dataset& data) {
  const LabeledRows& rows = data.training();
  const double total = data.training_weights().total;
  // This many by count and as many by weight: fewer in all than without weights, which slow the sort.
  const double draws = static_cast<double>(rows_) / 3;
  const double least_chance = std::cmp_equal(rows_, data.total_training_rows())
                                  ? 1
                                  : draws / static_cast<double>(data.total_training_rows());
  const auto chance = [=](double weight) { return least_chance + draws * (weight / total); };
  const std::uint64_t key = key_for(Purpose::cut_sample, 1);
  std::vector<std::vector<RowIndex>> drawn(divide_up(rows.size(), kRowsPerChunk));
  parallel_ranges(
      rows.size(), kRowsPerChunk, default_threads(), [&](std::size_t begin, std::size_t end, int) {
        for (std::size_t row = begin; row < end; ++row) {
          const double luck = static_cast<double>(hash_of(key, data.first_row() + row) >> 11) * 0x1p-53;
          if (luck < chance(rows.weight(row))) drawn[begin / kRowsPerChunk].push_back(row);
        }
      });

  const double scale = power_of_two(29 - exponent_of(total));  // a power of two keeps whole weights exact
  std::vector<std::uint32_t> own_weights;
  for (const std::vector<RowIndex>& chunk : drawn) {
    for (const RowIndex row : chunk) {
      own_rows_.push_back(row);
      own_weights.push_back(
          integer_weight(rows.weight(row) / std::min(chance(rows.weight(row)), 1.0), scale));
    }
  }
  weights_ = concatenate_over_ranks<std::uint32_t>(*ranks_, own_weights);
  rows_ = weights_.size();
}

bool CutSample::holds_floats() const {
  const bool doubles = own_.rows != 0 && (source_ != nullptr || own_.type != ValueType::float32);
  return reduce_over_ranks(*ranks_, std::int64_t{doubles ? 1 : 0}, Reduction::max) == 0;
}

template <class Value>
void CutSample::gather(std::size_t first, std::size_t count, Value* values) {
  const std::size_t own = own_.rows;
  interruptibly(*ranks_, [&] { fetch(first, count); });
  if (source_ != nullptr) {
    transpose<double>(MatrixView::row_major(storage_.data(), own, fetched_), first - first_fetched_, count,
                      values);
  } else if (own_.type == ValueType::float32) {
    transpose<float>(own_, first, count, values);
  } else {
    transpose<double>(own_, first, count, values);
  }
  if (ranks_->size() == 1) return;
  std::size_t filled = 0;
  for (const Bytes& part : ranks_->allgather(std::as_bytes(std::span(values, count * own)))) {
    const std::size_t rows = part.size() / sizeof(Value) / count;
    for (std::size_t feature = 0; feature < count && rows > 0; ++feature) {
      std::memcpy(values + feature * rows_ + filled, &part[feature * rows * sizeof(Value)],
                  rows * sizeof(Value));
    }
    filled += rows;
  }
}

template void CutSample::gather(std::size_t, std::size_t, float*);
template void CutSample::gather(std::size_t, std::size_t, double*);

}  // namespace shardboost
