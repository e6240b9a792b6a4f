#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dist/world.hpp"
#include "io/output_file.hpp"

namespace shardboost {

// Where checkpoints are kept, by name. A failure to write is a std::runtime_error.
class CheckpointStore {
 public:
  virtual ~CheckpointStore() = default;

  // Adds to a new version, which replaces the old one at commit().
  virtual void append(const std::string& name, std::string_view bytes) = 0;
  virtual void commit(const std::string& name) = 0;
  // Fewer bytes at the end, and none if there is no such checkpoint.
  virtual std::string read(const std::string& name, std::uint64_t offset, std::size_t count) = 0;
};

// Removes what OutputFile was writing when a job was killed. No other job may be writing there.
void remove_unfinished_files(const std::filesystem::path& folder);

// A file for each. The folder is made when the first is written.
class CheckpointFolder final : public CheckpointStore {
 public:
  explicit CheckpointFolder(std::filesystem::path path) : path_(std::move(path)) {}

  void append(const std::string& name, std::string_view bytes) override;
  void commit(const std::string& name) override;
  std::string read(const std::string& name, std::uint64_t offset, std::size_t count) override;

  // Makes the folder and holds it for as long as this lasts. False if another run holds it.
  bool lock();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::vector<std::filesystem::path> files() const;
  [[nodiscard]] bool has(const std::string& name) const;
  void remove(const std::string& name);
  // Removes every checkpoint and what a kill left of any, and then the folder if it is empty.
  void clear();

 private:
  std::filesystem::path path_;
  std::optional<FileDescriptor> lock_;
  std::map<std::string, OutputFile> unfinished_;
};

// Rank 0's folder, reached through the coordinator, so that hosts need share no file system. Each call waits
// for its answer, which keeps one piece per group under way. It throws once `abandoned` is set.
class RemoteStore final : public CheckpointStore {
 public:
  RemoteStore(World& world, const std::atomic<bool>& abandoned) : world_(world), abandoned_(abandoned) {}

  void append(const std::string& name, std::string_view bytes) override;
  void commit(const std::string& name) override;
  std::string read(const std::string& name, std::uint64_t offset, std::size_t count) override;

  // The coordinator's side. False if the message is not from a RemoteStore.
  static bool answer(World& world, CheckpointStore& store, std::string_view message);

 private:
  enum class Action : std::uint8_t { append, commit, read };

  std::string ask(Action action, const std::string& name, std::string_view bytes, std::uint64_t offset = 0,
                  std::uint64_t count = 0);

  World& world_;
  const std::atomic<bool>& abandoned_;
};

}  // namespace shardboost
