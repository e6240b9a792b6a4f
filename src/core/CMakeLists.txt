shardboost_component(core
  arena.cpp
  base_margins.cpp
  communicator.cpp
  cuts.cpp
  dataset.cpp
  demand.cpp
  device_table.cpp
  exact_sum.cpp
  feature_source.cpp
  folds.cpp
  forest.cpp
  grower.cpp
  levels.cpp
  parallel.cpp
  plan.cpp
  predict.cpp
  running_trial.cpp
  scorer.cpp
  shap.cpp
  trainer.cpp
  tree_task.cpp
  workspace.cpp
)
target_include_directories(shardboost_core PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(shardboost_core PUBLIC fmt::fmt PRIVATE Threads::Threads)
add_subdirectory(params)
