#include <algorithm>
#include <array>
#include <span>

#include "cpu/cpu_backend.hpp"

namespace shardboost::cpu {
namespace {

constexpr std::size_t kRowsInCache = 256;

// As CutsView::bin_of() for many values. Each step of a search waits for the step before, so
// the searches advance together.
void find_bins(CutsView cuts, std::uint32_t feature, std::span<const double> values, std::uint32_t* bins) {
  const double* const thresholds = cuts.thresholds + cuts.starts[feature];
  std::fill_n(bins, values.size(), 0);
  for (auto count = static_cast<std::uint32_t>(cuts.starts[feature + 1] - cuts.starts[feature]); count > 0;
       count /= 2) {
    const std::uint32_t step = count - count / 2;
    for (std::size_t i = 0; i < values.size(); ++i) {
      bins[i] += step & -static_cast<std::uint32_t>(thresholds[bins[i] + count / 2] < values[i]);
    }
  }
  for (std::size_t i = 0; i < values.size(); ++i)
    bins[i] = values[i] == values[i] ? bins[i] + 1 : kMissingBin;
}

}  // namespace

void CpuBackend::upload_column(double* to, const MatrixView& host) {
  for_ranges(host.rows, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) to[row] = host.at(row);
  });
}

void CpuBackend::bin_rows(const BinnedTable& table, RowIndex first_row, const MatrixView& host,
                          CutsView cuts) {
  parallel_ranges(host.rows, kRowsInCache, threads_, [=](std::size_t begin, std::size_t end, int) {
    const std::size_t rows = end - begin;
    std::array<double, kRowsInCache> values{};
    std::array<std::uint32_t, kRowsInCache> bins{};
    for (std::uint32_t feature = 0; feature < table.groups() * kGroupWidth; ++feature) {
      if (feature >= table.features) {
        bins.fill(kMissingBin);
      } else if (table.is_category(feature)) {
        for (std::size_t i = 0; i < rows; ++i)
          bins[i] = table.take_value(first_row + begin + i, feature, host.at(begin + i, feature), cuts);
      } else {
        for (std::size_t i = 0; i < rows; ++i) values[i] = host.at(begin + i, feature);
        find_bins(cuts, feature, {values.data(), rows}, bins.data());
      }
      for (std::size_t i = 0; i < rows; ++i) table.set_bin(first_row + begin + i, feature, bins[i]);
    }
  });
}

void CpuBackend::coarsen(const BinnedTable& table, const BinnedTable& fine, CutsView cuts) {
  parallel_ranges(table.rows, kRowsInCache, threads_, [=](std::size_t begin, std::size_t end, int) {
    for (std::uint32_t feature = 0; feature < table.groups() * kGroupWidth; ++feature) {
      for (std::size_t row = begin; row < end; ++row) {
        table.set_bin(
            row, feature,
            feature < table.features ? cuts.coarser_bin(feature, fine.bin(row, feature)) : kMissingBin);
      }
    }
  });
}

void CpuBackend::copy_columns(const BinnedTable& table) {
  parallel_ranges(table.rows, kRowsInCache, threads_, [table](std::size_t begin, std::size_t end, int) {
    for (std::uint32_t feature = 0; feature < table.features; ++feature) {
      for (std::size_t row = begin; row < end; ++row) table.copy_to_column(row, feature);
    }
  });
}

}  // namespace shardboost::cpu
