#include "search/checkpoint_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/util/random.hpp"
#include "dist/world.hpp"
#include "search/packer.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr std::string_view kCheckpointMark = "shardboost checkpoint ";
constexpr std::size_t kPieceBytes = std::size_t{4} << 20;

std::string first_line() { return fmt::format("{}{}\n", kCheckpointMark, kCheckpointFormatVersion); }

std::string start_of(CheckpointStore& store, const std::string& name) {
  return store.read(name, 0, 2 * kCheckpointMark.size());
}

// Empty unless the file starts as a checkpoint of any version does.
std::string_view version_in(std::string_view start) {
  const std::size_t end = start.find('\n');
  if (!start.starts_with(kCheckpointMark) || end == std::string::npos) return {};
  return start.substr(kCheckpointMark.size(), end - kCheckpointMark.size());
}

std::string other_version_text(std::string_view start) {
  return fmt::format("is of format version {}, and this shardboost reads version {}", version_in(start),
                     kCheckpointFormatVersion);
}

std::uint64_t hash_of_piece(std::uint64_t key, std::string_view bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += sizeof key) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, std::min(sizeof word, bytes.size() - at));
    key = hash_of(key, word);
  }
  return hash_of(key, bytes.size());
}

}  // namespace

void check_checkpoint_versions(CheckpointFolder& folder) {
  for (const std::filesystem::path& file : folder.files()) {
    const std::string start = start_of(folder, file.filename());
    if (version_in(start).empty() || start.starts_with(first_line())) continue;
    throw InputError(fmt::format("{} {}; use the one that wrote it, or delete it to train that part again",
                                 file.string(), other_version_text(start)));
  }
}

CheckpointWriter::CheckpointWriter(Communicator& ranks, CheckpointStore& store, std::string name)
    : ranks_(ranks), store_(store), name_(std::move(name)) {
  on_first_rank(ranks_, [&] { store_.append(name_, first_line()); });
}

void CheckpointWriter::write(std::string_view record) {
  on_first_rank(ranks_, [&] {
    for (std::size_t at = 0; at <= record.size(); at += kPieceBytes) {
      const std::string_view piece = record.substr(at, kPieceBytes);
      hash_ = hash_of_piece(hash_, piece);
      store_.append(name_, Packer().text(piece).number(hash_).take());
    }
  });
}

void CheckpointWriter::commit() {
  on_first_rank(ranks_, [&] { store_.commit(name_); });
}

CheckpointReader::CheckpointReader(Communicator& ranks, CheckpointStore& store, std::string name)
    : ranks_(ranks), store_(store), name_(std::move(name)) {
  on_first_rank(ranks_, [&] { read_first_line(); });
  exists_ = reduce_over_ranks(ranks_, offset_ > 0 ? 1 : 0, Reduction::max) != 0;
}

void CheckpointReader::read_first_line() {
  const std::string start = start_of(store_, name_);
  if (start.empty()) return;
  if (version_in(start).empty()) throw InputError("is not a checkpoint");
  if (!start.starts_with(first_line())) throw InputError(other_version_text(start));
  offset_ = first_line().size();
}

std::string CheckpointReader::read() {
  std::string record;
  on_first_rank(ranks_, [&] {
    for (std::size_t full = 0; record.size() == full; full += kPieceBytes) record += read_piece();
  });
  return std::move(gather_text(ranks_, record).front());
}

std::string CheckpointReader::read_piece() {
  const auto length = Unpacker(read_exactly(sizeof hash_)).number<std::uint64_t>();
  if (length > kPieceBytes) throw InputError("is damaged");
  std::string piece = read_exactly(length + sizeof hash_);
  const auto stored = Unpacker(std::string_view(piece).substr(length)).number<std::uint64_t>();
  piece.resize(length);
  hash_ = hash_of_piece(hash_, piece);
  if (stored != hash_) throw InputError("is damaged");
  return piece;
}

std::string CheckpointReader::read_exactly(std::size_t count) {
  std::string bytes = store_.read(name_, offset_, count);
  if (bytes.size() < count) throw InputError("is cut short");
  offset_ += count;
  return bytes;
}

}  // namespace shardboost
