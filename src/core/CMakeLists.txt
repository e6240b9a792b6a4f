find_package(nlohmann_json 3 REQUIRED)

shardboost_component(core
  communicator.cpp
  boosting/job.cpp
  boosting/row_margins.cpp
  boosting/running_trial.cpp
  boosting/trainer.cpp
  boosting/trial_check.cpp
  data/column_block.cpp
  data/cut_sample.cpp
  data/cuts.cpp
  data/dataset.cpp
  data/device_table.cpp
  data/feature_source.cpp
  data/folds.cpp
  data/levels.cpp
  means/cells.cpp
  means/label_sums.cpp
  means/target_means.cpp
  memory/arena.cpp
  memory/demand.cpp
  memory/placed_copies.cpp
  memory/plan.cpp
  memory/workspace.cpp
  metric/held_out.cpp
  metric/scorer.cpp
  model/forest.cpp
  model/forest_walk.cpp
  model/importance.cpp
  model/mean_tables.cpp
  model/missing_values.cpp
  model/predict.cpp
  model/shap.cpp
  objective/base_margins.cpp
  tree/assemble_tree.cpp
  tree/constraints.cpp
  tree/grower.cpp
  tree/histogram_exchange.cpp
  tree/tree_task.cpp
  util/exact_sum.cpp
  util/parallel.cpp)
target_include_directories(shardboost_core PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(shardboost_core PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json Threads::Threads)
add_subdirectory(params)
