#pragma once

#include "shardboost/model.hpp"

namespace shardboost {

// A classifier of one split: "no" if the second feature is at most 0.5 or missing, else "yes, sir".
inline Model sample_model() {
  std::vector<TreeNode> tree(3);
  tree[0].left = 1;
  tree[0].feature = 1;
  tree[0].value = 0.5;
  tree[0].missing_left = 1;
  tree[0].gain = 4.25;
  tree[0].cover = 7.5;
  tree[0].rows = 30;
  tree[1].value = -2;
  tree[2].value = 3;

  Model model;
  model.params.objective = Objective::binary;
  model.schema.features = {"a", "b"};
  model.schema.label = "y";
  model.schema.classes = {"no", "yes, sir"};
  model.base_margins = {0.25};
  model.trees = {{tree}};
  return model;
}

}  // namespace shardboost
