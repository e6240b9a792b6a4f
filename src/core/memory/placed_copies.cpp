#include "core/memory/placed_copies.hpp"

#include "core/backend.hpp"

namespace shardboost {

const void* PlacedCopies::place(const void* host, std::size_t bytes) {
  if (bytes == 0) return nullptr;
  if (backend_ == nullptr) return host;
  std::byte* copy = copies_.emplace_back(backend_->allocate(bytes)).get();
  backend_->upload(copy, host, bytes);
  return copy;
}

}  // namespace shardboost
