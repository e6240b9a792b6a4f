#include "core/memory/arena.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/util/portable.hpp"

namespace shardboost {

std::byte* Arena::take_bytes(std::size_t bytes, std::string_view purpose) {
  constexpr std::size_t kAlignment = 256;
  if (bytes == 0) return nullptr;
  bytes = divide_up(bytes, kAlignment) * kAlignment;
  if (!measuring_ && bytes > block_.size() - used_) {
    throw std::logic_error("the memory plan has no room for " + std::string(purpose));
  }
  const std::size_t start = used_;
  used_ += bytes;
  peak_ = std::max(peak_, used_);
  if (!measuring_) return block_.data() + start;

  auto item = std::ranges::find(items_, purpose, &PlanItem::purpose);
  if (item == items_.end()) item = items_.insert(item, {std::string(purpose)});
  item->bytes += bytes;
  return nullptr;
}

}  // namespace shardboost
