#include "run/store/checkpoint_store.hpp"

#include <fcntl.h>

#include <cerrno>
#include <fstream>
#include <stdexcept>
#include <system_error>

#include "run/store/journal.hpp"
#include "run/store/packer.hpp"

namespace shardboost {
namespace {

// A message's first byte. The coordinator's other messages are JSON.
constexpr char kRequestMark = '#';
constexpr char kDoneMark = '+';
constexpr char kFailedMark = '-';

}  // namespace

void remove_unfinished_files(const std::filesystem::path& folder) {
  std::error_code ignored;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder, ignored)) {
    if (file.filename().string().starts_with(".shardboost-") && file.extension() == ".tmp")
      std::filesystem::remove(file, ignored);
  }
}

void CheckpointFolder::append(const std::string& name, std::string_view bytes) {
  try {
    if (!unfinished_.contains(name)) make_output_folder(path_);
    unfinished_.try_emplace(name, path_ / name).first->second.write(bytes);
  } catch (const std::runtime_error& error) {
    unfinished_.erase(name);
    throw std::runtime_error(error.what());  // an InputError would be taken for one that all ranks have
  }
}

void CheckpointFolder::commit(const std::string& name) { unfinished_.extract(name).mapped().commit(); }

std::string CheckpointFolder::read(const std::string& name, std::uint64_t offset, std::size_t count) {
  std::ifstream file(path_ / name, std::ios::binary);
  if (!file && errno == ENOENT) return {};
  if (!file)
    throw std::system_error(errno, std::generic_category(), (path_ / name).string() + ": cannot be read");
  std::string bytes(count, '\0');
  file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), static_cast<std::streamsize>(count));
  bytes.resize(file.gcount());
  return bytes;
}

bool CheckpointFolder::lock() {
  make_output_folder(path_);
  return lock_file(lock_.emplace(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC))) !=
         FileLock::busy;
}

std::vector<std::filesystem::path> CheckpointFolder::files() const {
  std::vector<std::filesystem::path> found;
  std::error_code absent;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(path_, absent)) {
    if (file.extension() == ".checkpoint") found.push_back(file);
  }
  return found;
}

bool CheckpointFolder::has(const std::string& name) const {
  std::error_code unknown;
  return std::filesystem::exists(path_ / name, unknown);
}

void CheckpointFolder::remove(const std::string& name) {
  std::error_code ignored;
  std::filesystem::remove(path_ / name, ignored);
}

void CheckpointFolder::clear() {
  for (const std::filesystem::path& file : files()) remove(file.filename());
  remove_unfinished_files(path_);
  std::error_code not_empty;
  std::filesystem::remove(path_, not_empty);
}

void RemoteStore::append(const std::string& name, std::string_view bytes) {
  ask(Action::append, name, bytes);
}

void RemoteStore::commit(const std::string& name) { ask(Action::commit, name, {}); }

std::string RemoteStore::read(const std::string& name, std::uint64_t offset, std::size_t count) {
  return ask(Action::read, name, {}, offset, count);
}

std::string RemoteStore::ask(Action action, const std::string& name, std::string_view bytes,
                             std::uint64_t offset, std::uint64_t count) {
  constexpr double kSecondsBetweenLooks = 0.1;
  Packer request;
  request.number(kRequestMark).number(world_.rank()).number(static_cast<std::uint8_t>(action));
  world_.send(0, Box::coordinator, request.text(name).text(bytes).number(offset).number(count).take());
  while (!abandoned_) {
    const std::optional<std::string> reply = world_.receive(Box::checkpoint, kSecondsBetweenLooks);
    if (!reply) continue;
    if (reply->front() == kFailedMark) throw std::runtime_error(reply->substr(1));
    return reply->substr(1);
  }
  throw std::runtime_error("the coordinator has failed");
}

bool RemoteStore::answer(World& world, CheckpointStore& store, std::string_view message) {
  Unpacker request(message);
  if (request.number<char>() != kRequestMark) return false;
  const int sender = request.number<int>();
  const auto action = static_cast<Action>(request.number<std::uint8_t>());
  const std::string name(request.text());
  const std::string_view bytes = request.text();
  const auto offset = request.number<std::uint64_t>();
  std::string reply(1, kDoneMark);
  try {
    if (action == Action::append) store.append(name, bytes);
    if (action == Action::commit) store.commit(name);
    if (action == Action::read) reply += store.read(name, offset, request.number<std::uint64_t>());
  } catch (const std::runtime_error& error) {
    reply = kFailedMark + std::string(error.what());
  }
  world.send(sender, Box::checkpoint, std::move(reply));
  return true;
}

}  // namespace shardboost
