#include "core/data/query_ranges.hpp"

#include <algorithm>

#include "core/backend.hpp"
#include "core/util/parallel.hpp"

namespace shardboost {

std::vector<RowRange> find_queries(const MatrixView& ids) {
  std::vector<std::vector<RowIndex>> ends(divide_up(ids.rows, kRowsPerChunk));
  parallel_ranges(ids.rows, kRowsPerChunk, default_threads(), [&](std::size_t begin, std::size_t end, int) {
    for (std::size_t row = begin; row < end; ++row) {
      if (row + 1 == ids.rows || ids.at(row) != ids.at(row + 1))
        ends[begin / kRowsPerChunk].push_back(row + 1);
    }
  });
  std::vector<RowRange> queries;
  for (const std::vector<RowIndex>& chunk : ends) {
    for (const RowIndex end : chunk) queries.push_back({queries.empty() ? 0 : queries.back().end, end});
  }
  return queries;
}

std::vector<double> query_numbers(std::span<const RowRange> queries, std::span<const std::uint32_t> rows) {
  std::vector<double> numbers;
  for (std::size_t query = 0; query < queries.size(); ++query) {
    while (numbers.size() < rows.size() && rows[numbers.size()] < queries[query].end)
      numbers.push_back(static_cast<double>(query));
  }
  return numbers;
}

void upload_query_of_each_row(Backend& backend, RowRange* table, RowIndex first_row,
                              std::span<const RowRange> queries) {
  constexpr std::size_t kRowsPerUpload = 32 * kRowsPerChunk;
  const std::size_t rows = queries.empty() ? 0 : queries.back().end;
  std::vector<RowRange> by_row;
  for (std::size_t done = 0; done < rows; done += kRowsPerUpload) {
    by_row.resize(std::min(kRowsPerUpload, rows - done));
    parallel_ranges(by_row.size(), kRowsPerChunk, default_threads(),
                    [&](std::size_t begin, std::size_t end, int) {
                      auto query = std::ranges::upper_bound(queries, done + begin, {}, &RowRange::end);
                      for (std::size_t i = begin; i < end; ++i) {
                        if (done + i == query->end) ++query;
                        by_row[i] = {first_row + query->begin, first_row + query->end};
                      }
                    });
    upload<RowRange>(backend, table + first_row + done, by_row);
  }
}

}  // namespace shardboost
