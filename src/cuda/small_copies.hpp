#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cuda/runtime.hpp"

namespace shardboost::cuda {

class Stream;

// Makes a stream's small copies with kernels that read and write pinned memory. A copy engine's turn between
// two kernels leaves the device idle for longer than such a kernel takes.
class SmallCopies {
 public:
  SmallCopies();

  static bool suits(const void* device, std::size_t bytes);

  void upload(Stream& stream, void* to, const void* host, std::size_t bytes);
  // `host` is written by finish_downloads(), or else by a later call of this.
  void start_download(Stream& stream, void* host, const void* from, std::size_t bytes);
  void finish_downloads(Stream& stream);

 private:
  using Word = std::uint32_t;

  struct Download {
    void* host;
    std::span<const Word> staged;
  };

  PinnedBuffer<Word> outgoing_;
  PinnedBuffer<Word> incoming_;
  PinnedBuffer<Word> last_arrived_;  // the number of a download
  std::size_t outgoing_words_ = 0;   // that the device may yet read
  std::size_t incoming_words_ = 0;
  Word last_started_ = 0;
  std::vector<Download> downloads_;
};

}  // namespace shardboost::cuda
