#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/communicator.hpp"
#include "search/checkpoint_store.hpp"

// A checkpoint is a line with the format's version, and then records. A record is cut into pieces, the last
// of which is not full; each has its length before it, and after it a hash of the file so far.
//
// Every call is collective. Only the first rank uses its store, and a failure there is one on all ranks.
namespace shardboost {

inline constexpr int kCheckpointFormatVersion = 1;

// Throws InputError for a checkpoint of another version, which a sweep would take for damaged and replace.
// It is not collective.
void check_checkpoint_versions(CheckpointFolder& folder);

class CheckpointWriter {
 public:
  CheckpointWriter(Communicator& ranks, CheckpointStore& store, std::string name);

  // The first rank's bytes count.
  void write(std::string_view record);
  void commit();

 private:
  Communicator& ranks_;
  CheckpointStore& store_;
  std::string name_;
  std::uint64_t hash_ = 0;
};

// Throws InputError, with a phrase such as "is damaged", for a file that it cannot use.
class CheckpointReader {
 public:
  CheckpointReader(Communicator& ranks, CheckpointStore& store, std::string name);

  [[nodiscard]] bool exists() const { return exists_; }
  // Every rank gets the record.
  std::string read();

 private:
  void read_first_line();
  std::string read_piece();
  std::string read_exactly(std::size_t count);

  Communicator& ranks_;
  CheckpointStore& store_;
  std::string name_;
  bool exists_ = false;
  std::uint64_t offset_ = 0;
  std::uint64_t hash_ = 0;
};

}  // namespace shardboost
