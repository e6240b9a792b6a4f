#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace shardboost {

class Backend;

// Owns copies of vectors in a backend's memory. Without a backend, each vector stands for its copy.
class PlacedCopies {
 public:
  explicit PlacedCopies(Backend* backend) : backend_(backend) {}

  // Null if there are no items.
  template <class T>
  const T* operator()(const std::vector<T>& items) {
    return static_cast<const T*>(place(items.data(), items.size() * sizeof(T)));
  }

 private:
  const void* place(const void* host, std::size_t bytes);

  Backend* backend_;
  std::vector<std::shared_ptr<std::byte>> copies_;
};

}  // namespace shardboost
