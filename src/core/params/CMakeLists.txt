target_sources(shardboost_core PRIVATE
  choices.cpp
  convert.cpp
  lists.cpp
  names.cpp
  param_spec.cpp
  reference.cpp
  rival_table.cpp
  setting.cpp
  switches.cpp
  table.cpp
  wording.cpp
  words.cpp)
