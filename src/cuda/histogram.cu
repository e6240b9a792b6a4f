#include <algorithm>

#include "cuda/histogram_tile.cuh"

namespace shardboost::cuda {
namespace {

template <class Bin, std::uint32_t kPlanes, bool kWindowed>
__global__ void __launch_bounds__(kBuildThreads, kTilesPerProcessor)
    build(const Wave wave, std::uint32_t tile_bins) {
  clear_tile(tile_bins, kPlanes);
  follow_earlier_kernels();
  for_each_piece(wave, blockIdx.x, gridDim.x, [&](const BuildPiece& piece) {
    PieceAdder<Bin, kPlanes, kWindowed>(wave.table, piece).add(tile_bins);
  });
}

template <class Bin, std::uint32_t kPlanes>
void launch_for_planes(const Stream& stream, const Shape& shape, const Wave& wave, std::uint32_t tile_bins) {
  if (tile_bins < wave.table.dense.most_bins)
    return launch_early<build<Bin, kPlanes, true>>(stream, shape, wave, tile_bins);
  launch_early<build<Bin, kPlanes, false>>(stream, shape, wave, tile_bins);
}

template <class Bin>
void launch_for_bins(const Stream& stream, const Shape& shape, const Wave& wave, std::uint32_t tile_bins) {
  if (wave.planes > kHessianPlane) return launch_for_planes<Bin, 3>(stream, shape, wave, tile_bins);
  launch_for_planes<Bin, 2>(stream, shape, wave, tile_bins);
}

}  // namespace

void CudaBackend::build_groups(const Wave& wave, const Load& load) {
  const std::size_t bin_bytes = wave.planes * kGroupWidth * sizeof(int);
  const auto tile_bins =
      std::min<std::uint32_t>(wave.table.dense.most_bins, shared_bytes_per_block_ / bin_bytes);
  const std::size_t tile_bytes = tile_bins * bin_bytes;
  const std::size_t resident = std::clamp<std::size_t>(
      shared_bytes_per_processor_ / (tile_bytes + kDriverSharedBytes), 1, kTilesPerProcessor);
  const std::size_t worthwhile = divide_up(load.cost * wave.table.dense.groups(), wave.limits.build_overhead);
  const Shape shape{static_cast<std::uint32_t>(std::min(processors_ * resident, worthwhile)), kBuildThreads,
                    tile_bytes};
  if (wave.table.dense.two_byte) return launch_for_bins<std::uint16_t>(stream_, shape, wave, tile_bins);
  launch_for_bins<std::uint8_t>(stream_, shape, wave, tile_bins);
}

}  // namespace shardboost::cuda
