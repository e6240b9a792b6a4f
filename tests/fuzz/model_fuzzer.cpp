#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "io/model/import.hpp"
#include "shardboost/error.hpp"
#include "shardboost/model_file.hpp"

namespace {

// What prediction relies on, so as to index without checks.
bool is_safe_to_walk(const shardboost::Model& model) {
  for (const shardboost::Tree& tree : model.trees) {
    if (tree.size() == 0) return false;
    for (std::size_t i = 0; i < tree.size(); ++i) {
      const shardboost::TreeNode& node = tree[i];
      if (node.is_leaf()) continue;
      if (node.left <= i || node.left + std::size_t{1} >= tree.size() ||
          node.feature >= model.schema.features.size())
        return false;
      if (node.kind == shardboost::SplitKind::levels &&
          !(node.value >= 0 && node.value < tree.level_sets.size()))
        return false;
    }
  }
  const std::size_t types = model.schema.types.size();
  return model.outputs() > 0 && (types == 0 || types == model.schema.features.size());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  shardboost::Model model;
  try {
    model = shardboost::model_from_any({reinterpret_cast<const char*>(data), size}, "input").model;
  } catch (const shardboost::InputError&) {
    return 0;
  }
  const std::string saved = shardboost::model_to_json(model);
  if (!is_safe_to_walk(model) ||
      shardboost::model_to_json(shardboost::model_from_json(saved, "saved")) != saved)
    std::abort();
  return 0;
}
