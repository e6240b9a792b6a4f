#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/backend.hpp"
#include "cuda/devices.hpp"
#include "cuda/runtime.hpp"
#include "cuda/stream.hpp"

namespace shardboost::cuda {

// Where the device tells the host what it has planned, while the stream runs on.
struct PostedLoad {
  Load load;
  std::size_t packed_words = 0;
  std::uint32_t step = 0;
};

// What a kernel needs to post a step's load.
struct LoadPost {
  std::uint32_t* planned_trees;
  PostedLoad* posted;
  std::uint32_t step;
};

// Where the blocks that share the search of one node in one group meet.
struct SplitMerger {
  static constexpr std::uint32_t kParts = 4;
  std::array<Split, kParts> parts;
  std::uint32_t arrived;  // 0 between kernels
};

// Every kernel that launch() can start.
std::vector<const void*>& all_kernels();

inline constexpr std::uint32_t kTilesPerProcessor = 2;  // see histogram_tile.cuh

// Its stages are defined in a file each.
class CudaBackend final : public Backend {
 public:
  // The GPU must be the calling thread's.
  CudaBackend(Communicator& ranks, int ordinal, std::unique_ptr<DeviceCommunicator> peers,
              const KernelChoices& choices);

  [[nodiscard]] std::string name() const override { return "cuda:" + std::to_string(ordinal_); }
  [[nodiscard]] BackendTraits traits(std::size_t histogram_words_per_group) const override;

  [[nodiscard]] std::size_t free_bytes() const override;
  [[nodiscard]] std::size_t sort_scratch_bytes(RowIndex rows) const override;
  [[nodiscard]] std::size_t query_scratch_bytes(RowIndex longest, std::size_t rows) const override;
  std::shared_ptr<std::byte> allocate_outside(std::size_t bytes, std::size_t kept_bytes) override;
  void fill(void* words, std::size_t count, std::uint64_t word) override;
  void copy(void* to, const void* from, std::size_t bytes) override;
  void fetch(void* to, const void* from, std::size_t bytes) override;
  void upload(void* to, const void* host, std::size_t bytes) override { stream_.upload(to, host, bytes); }
  void download(void* host, const void* from, std::size_t bytes) override {
    stream_.download(host, from, bytes);
  }
  void start_download(void* host, const void* from, std::size_t bytes) override {
    stream_.start_download(host, from, bytes);
  }
  void finish_downloads() override { stream_.finish_downloads(); }
  void reduce_over_ranks(void* words, std::size_t count, Reduction reduction) override;
  void scatter_over_ranks(std::int64_t* words, std::size_t count) override;
  void sum_aside(int lane, const std::function<void()>& sum) override { stream_.sum_aside(lane, sum); }
  void join_sum(int lane) override { stream_.join_sum(lane); }
  void wait() override { stream_.wait(); }

  void upload_column(double* to, const MatrixView& host) override;
  void bin_rows(const BinnedTable& table, RowIndex first_row, const MatrixView& host, CutsView cuts) override;
  void coarsen(const DenseTable& dense, const DenseTable& fine, CutsView cuts) override;
  void copy_columns(const DenseTable& dense) override;

  void normalize(double* normalizers, const double* margins, RowIndex rows, std::uint32_t outputs) override;
  void pass_over_rows(const Wave& wave, RowPass pass) override;
  void store_ranking_derivatives(const Wave& wave, const QueryScratch& scratch) override;
  void count_exponents(const Wave& wave, ExponentKey key) override;
  void start_rows(const Wave& wave) override;

  [[nodiscard]] std::size_t scratch_bytes(const Capacity& capacity) const override;
  std::unique_ptr<ResidentGrower> open_resident_grower(const Wave& wave,
                                                       std::span<const std::uint32_t> feature_bins) override;
  void plant_roots(const Wave& wave) override;
  void advance_frontiers(const Wave& wave, const Load& last) override;
  Load planned_load() override;
  void route_rows(const Wave& wave) override;
  void build_groups(const Wave& wave, const Load& load) override;
  void search_groups(const Wave& wave, const Load& load) override;
  bool build_and_search_groups(const Wave& wave, const Load& load) override;
  void search_small_nodes(const Wave& wave, const Load& load) override;
  void build_levels(const Wave& wave, const Load& load) override;
  void search_levels(const Wave& wave, const Load& load) override;
  void build_sparse(const Wave& wave, const Load& load) override;
  void search_sparse(const Wave& wave, const Load& load) override;
  void search_vectors(const Wave& wave, const Load& load) override;
  void plan_packing(const Wave& wave, const Packing& packing) override;
  std::size_t planned_words() override;
  void pass_over_tiles(const Wave& wave, const Packing& packing, TilePass pass) override;
  void move_splits(const Wave& wave, const Load& load, const Packing& packing, Direction direction) override;

  void sum_leaves(const Wave& wave, std::uint32_t nodes) override;
  bool find_medians(const Wave& wave, std::uint32_t nodes) override;
  void vote_for_medians(const Wave& wave, int pass) override;
  void narrow_medians(const Wave& wave, std::uint32_t nodes, int pass) override;
  void add_outputs(const Wave& wave, std::uint32_t nodes) override;
  void add_binned_trees(const BinnedTable& table, const BinnedTrees& trees, double* sums) override;
  void blend(double* to, double own_share, const double* other, double other_share,
             std::size_t count) override;

  void sum_losses(const BinnedTable& table, const ScoreTask* tasks, std::uint32_t count,
                  ExactSum* sums) override;
  void sum_query_scores(const BinnedTable& table, const ScoreTask* tasks, std::uint32_t count,
                        const QueryScratch& scratch, ExactSum* sums) override;
  void sort_class(const BinnedTable& table, const ScoreTask& task, const AucScratch& auc) override;
  void sum_wins(const AucScratch& auc, const Positive* positives, RowIndex count, ExactSum* wins) override;
  void weigh_above(const AucScratch& auc, const Positive* positives, RowIndex count,
                   std::int64_t* weights) override;
  void sum_precisions(const AucScratch& auc, RowIndex count, ExactSum* sum) override;

  void add_forest(const ForestView& forest, const MatrixView& host, double* margins) override;
  void add_shap(const ShapView& view, const MatrixView& host, ShapFrame* frames, double* values) override;

  static constexpr std::uint32_t kSmallRows = 128;

 private:
  class Resident;

  DeviceMemory allocate_uncounted(std::size_t bytes) override;
  void mark_stage(const char* name) override;
  void load_kernels();
  void load_sort_kernels();
  [[nodiscard]] std::uint32_t count_clusters() const;
  LoadPost next_post() { return {planned_trees_.get(), posted_.get(), ++step_}; }
  // Up to this many histograms of a group, several blocks share the search of each.
  [[nodiscard]] std::uint32_t few_searches() const { return processors_; }
  [[nodiscard]] std::uint32_t tile_blocks() const { return kTilesPerProcessor * processors_; }
  // How many blocks of the resident kernel the device holds at once.
  [[nodiscard]] std::uint32_t resident_workers(const Capacity& capacity) const;
  // Blocks of kThreads for a grid-stride loop over `count` items, for each of `lists` trees or tasks.
  [[nodiscard]] dim3 grid_for(std::size_t count, std::uint32_t lists = 1) const;

  int ordinal_;
  Growth growth_;
  bool prefers_tiles_;
  bool launches_together_;
  std::uint32_t processors_ = 0;
  std::uint32_t clusters_ = 0;  // that can lay out large steps at once
  std::size_t shared_bytes_per_block_ = 0;
  std::size_t shared_bytes_per_processor_ = 0;
  DeviceBuffer<std::uint32_t> planned_trees_;
  DeviceBuffer<SplitMerger> mergers_;
  DeviceBuffer<RowIndex> rows_by_share_;  // added so far to a histogram that blocks share; 0 between kernels
  PinnedBuffer<PostedLoad> posted_;
  std::uint32_t step_ = 0;
  Stream stream_;  // last, so that a failed collective is aborted before memory is freed
};

inline constexpr std::uint32_t kThreads = 256;

}  // namespace shardboost::cuda
