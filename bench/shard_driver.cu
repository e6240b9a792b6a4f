// Lets projection.py time one rank of a sharded training on a lone GPU. The other ranks are taken to hold the
// same rows, so a sum over them is a product, and everything but the links runs as it would.
#include <cstdint>
#include <string>

#include "core/boosting/trainer.hpp"
#include "cuda/devices.hpp"
#include "dist/stopwatch.hpp"

namespace shardboost::bench {

// These mirror the structures in projection.py.
struct ShardOrder {
  const float* x;
  const float* y;
  std::int64_t rows, columns, ranks, is_binary, rounds, max_bin, max_depth, max_leaves;
};

struct ShardFigures {
  double seconds, seconds_in_rounds, calls, bytes, parts;
};

namespace {

class EqualRanks final : public Communicator {
 public:
  explicit EqualRanks(int size) : size_(size) {}

  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return size_; }
  void allreduce(std::span<std::int64_t> values, Reduction reduction) override {
    for (std::int64_t& value : values) value *= reduction == Reduction::sum ? size_ : 1;
  }
  std::vector<Bytes> allgather(std::span<const std::byte> mine) override {
    return std::vector(size_, Bytes(mine.begin(), mine.end()));
  }

 private:
  int size_;
};

__global__ void multiply(std::uint64_t* words, std::size_t count, std::uint64_t factor) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) words[i] *= factor;
}

class EqualGpus final : public DeviceCommunicator {
 public:
  explicit EqualGpus(int size) : size_(size) {}

  // The bids that follow a scatter lie among the other ranks' zeros.
  void allreduce(std::int64_t* values, std::size_t count, Reduction reduction, void* stream) override {
    const bool are_bids = std::exchange(has_scattered_, false);
    scale(values, count, reduction == Reduction::sum && !are_bids ? size_ : 1, stream);
  }
  void reduce_scatter(std::int64_t* values, std::size_t count, void* stream) override {
    scale(values, count / size_, size_, stream);
    has_scattered_ = true;
  }
  void check(double /*seconds_waited*/) override {}
  void note_idle() override {}
  void abandon(const std::string& /*why*/) override {}

 private:
  static void scale(std::int64_t* values, std::size_t count, int factor, void* stream) {
    constexpr std::size_t kThreads = 256;
    multiply<<<count / kThreads + 1, kThreads, 0, static_cast<cudaStream_t>(stream)>>>(
        reinterpret_cast<std::uint64_t*>(values), count, factor);
  }

  int size_;
  bool has_scattered_ = false;
};

ShardFigures time_shard(const ShardOrder& order) {
  const auto size = static_cast<int>(order.ranks);
  EqualRanks ranks(size);
  const auto backend = make_cuda_backend(ranks, 0, size > 1 ? std::make_unique<EqualGpus>(size) : nullptr);
  Schema schema;
  schema.features.resize(order.columns);
  schema.classes.resize(order.is_binary != 0 ? 2 : 0);
  Params params;
  params.objective = order.is_binary != 0 ? Objective::binary : Objective::l2;
  params.rounds = static_cast<int>(order.rounds);
  params.max_bin = static_cast<int>(order.max_bin);
  params.max_depth = static_cast<int>(order.max_depth);
  params.max_leaves = static_cast<int>(order.max_leaves);
  params.min_child_samples = 1;
  Demand demand;
  demand.include(params);

  const Stopwatch whole;
  const Dataset data(ranks, schema,
                     {MatrixView::row_major(order.x, order.rows, order.columns),
                      MatrixView::row_major(order.y, order.rows, 1),
                      {}});
  Trainer trainer(*backend, data, {}, demand);
  trainer.start({.params = params, .rows = TrialRows::all, .keep_models = true});
  backend->wait();
  const Stopwatch rounds;
  while (trainer.advance().empty()) continue;
  const Traffic& traffic = backend->profile().traffic();
  return {whole.seconds(), rounds.seconds(), static_cast<double>(traffic.calls),
          static_cast<double>(traffic.bytes), static_cast<double>(trainer.plan().capacity.parts)};
}

}  // namespace

// Returns null, or the text of an error.
extern "C" const char* shard_train(const ShardOrder* order, ShardFigures* figures) {
  static std::string error;
  try {
    *figures = time_shard(*order);
    return nullptr;
  } catch (const std::exception& failure) {
    return (error = failure.what()).c_str();
  }
}

}  // namespace shardboost::bench
