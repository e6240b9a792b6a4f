#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/data/feature_source.hpp"
#include "shardboost/matrix.hpp"
#include "shardboost/params.hpp"

// Work on arrays that another library keeps on the calling thread's GPU. Each call returns when it is done.
namespace shardboost {

// Waits for the work of every stream, so that the arrays hold their values whoever wrote them.
void wait_for_gpu();

// These rows of a view of GPU memory, row-major. That GPU becomes the calling thread's.
std::vector<double> download_rows(const MatrixView& matrix, std::span<const std::uint32_t> rows);

// The ascending rows of such a view in which a feature that has known values has another.
std::vector<std::uint32_t> find_rows_beyond(const MatrixView& matrix, const KnownValues& known);

// Sets each of `rows` rows of `margins`, which are [row][output], to the host's `base`, or adds that to
// the offsets that they hold.
void start_margins_on_gpu(double* margins, std::size_t rows, std::span<const double> base, bool has_offsets);

// What values_from() does on the host, in place.
void margins_to_values_on_gpu(Objective objective, double* margins, std::size_t rows, std::size_t outputs);

}  // namespace shardboost
