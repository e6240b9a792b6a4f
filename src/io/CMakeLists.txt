find_package(nlohmann_json 3.10 REQUIRED)
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)
find_package(ZLIB REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)

shardboost_component(io
  cells.cpp
  census.cpp
  class_map.cpp
  column_finder.cpp
  column_map.cpp
  compression.cpp
  csv_writer.cpp
  data_paths.cpp
  dates.cpp
  delimited_file.cpp
  dialect.cpp
  export.cpp
  export_lightgbm.cpp
  export_xgboost.cpp
  feature_types.cpp
  file_features.cpp
  foreign_formats.cpp
  header_row.cpp
  input_file.cpp
  libsvm_file.cpp
  mapping.cpp
  model_reader.cpp
  model_writer.cpp
  npy_file.cpp
  numbers.cpp
  output_file.cpp
  parquet_file.cpp
  prediction_writer.cpp
  queries.cpp
  record_cursor.cpp
  record_sample.cpp
  report.cpp
  row_writer.cpp
  schema_match.cpp
  side_files.cpp
  table.cpp
  table_file.cpp
  table_filler.cpp
  table_reader.cpp
  table_share.cpp
  text.cpp
  times.cpp)
target_include_directories(shardboost_io SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR} ${ZSTD_INCLUDE_DIR})
target_link_libraries(shardboost_io
  PUBLIC shardboost_core
  PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB ${ZSTD_LIBRARY} ${CMAKE_DL_LIBS})

include(${PROJECT_SOURCE_DIR}/cmake/arrow.cmake)
if(TARGET shardboost_arrow)
  add_library(shardboost_parquet MODULE parquet/arrow_reader.cpp parquet/arrow_values.cpp)
  target_include_directories(shardboost_parquet PRIVATE ${PROJECT_BINARY_DIR}/components/io ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(shardboost_parquet PRIVATE shardboost_arrow fmt::fmt)
  set_target_properties(shardboost_parquet PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} CXX_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN/shardboost)
endif()

include(report_page/embed.cmake)
embed_report_page(${CMAKE_CURRENT_BINARY_DIR}/report_page.inc)
set_source_files_properties(report.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
