find_package(nlohmann_json 3.10 REQUIRED)
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)

shardboost_component(io
  class_map.cpp
  column_finder.cpp
  column_map.cpp
  csv_writer.cpp
  delimited_file.cpp
  dialect.cpp
  export.cpp
  export_lightgbm.cpp
  export_xgboost.cpp
  input_file.cpp
  libsvm_file.cpp
  model_reader.cpp
  model_writer.cpp
  npy_file.cpp
  numbers.cpp
  output_file.cpp
  prediction_writer.cpp
  record_cursor.cpp
  report.cpp
  row_writer.cpp
  schema_match.cpp
  table.cpp
  table_file.cpp
  table_reader.cpp
  table_share.cpp
  text.cpp
  weight_file.cpp)
target_include_directories(shardboost_io SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR})
target_link_libraries(shardboost_io
  PUBLIC shardboost_core
  PRIVATE nlohmann_json::nlohmann_json)

include(report_page/embed.cmake)
embed_report_page(${CMAKE_CURRENT_BINARY_DIR}/report_page.inc)
set_source_files_properties(report.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
