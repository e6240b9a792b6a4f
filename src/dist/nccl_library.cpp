#include "dist/nccl_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>
#include <vector>

#include "dist/nccl_communicator.hpp"

namespace shardboost {
namespace {

constexpr const char* kNcclFile = "libnccl.so.2";

std::vector<std::filesystem::path>& given_package_folders() {
  static std::vector<std::filesystem::path> folders;
  return folders;
}

// pip installs the command in the bin/ of an environment.
std::vector<std::filesystem::path> package_folders() {
  std::vector<std::filesystem::path> folders = given_package_folders();
  std::error_code none;
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", none);
  for (const auto& entry : std::filesystem::directory_iterator(program.parent_path() / "../lib", none)) {
    if (!entry.path().filename().string().starts_with("python3")) continue;
    for (const char* name : {"site-packages", "dist-packages"}) folders.push_back(entry.path() / name);
  }
  return folders;
}

}  // namespace

const NcclLibrary& NcclLibrary::get() {
  static const auto* const library = new NcclLibrary;  // a start that was given up may use it to the end
  return *library;
}

// A process has room for one NCCL. pip's goes before the system's, since a PyTorch that is imported later
// needs that very one.
void* NcclLibrary::open() {
  constexpr int kMode = RTLD_NOW | RTLD_LOCAL;
  if (void* loaded = dlopen(kNcclFile, kMode | RTLD_NOLOAD)) return loaded;
  for (const std::filesystem::path& folder : package_folders()) {
    const std::filesystem::path file = folder / "nvidia/nccl/lib" / kNcclFile;
    if (void* of_pip = dlopen(file.c_str(), kMode)) return of_pip;
  }
  void* of_system = dlopen(kNcclFile, kMode);
  if (of_system == nullptr) {
    fault =
        fmt::format("{}; install libnccl2, or nvidia-nccl-cu{} with pip", dlerror(), CUDART_VERSION / 1000);
  }
  return of_system;
}

void* NcclLibrary::find_symbol(const char* name) {
  void* symbol = handle_ != nullptr ? dlsym(handle_, name) : nullptr;
  if (symbol == nullptr && fault.empty())
    fault = fmt::format("{} lacks {}; version 2.14 or later has it", kNcclFile, name);
  return symbol;
}

void look_for_nccl_in(const std::vector<std::filesystem::path>& folders) {
  given_package_folders() = folders;
}

std::string nccl_version() {
  const NcclLibrary& library = NcclLibrary::get();
  int code = 0;
  if (!library.fault.empty() || library.get_version(&code) != ncclSuccess) return {};
  return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
}

}  // namespace shardboost
