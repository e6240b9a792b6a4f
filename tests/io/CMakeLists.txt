shardboost_tests(io
  SOURCES columns_test.cpp delimited_test.cpp formats_test.cpp model_file_test.cpp output_test.cpp reading.cpp
          report_test.cpp
  LIBRARIES shardboost_io shardboost_dist)
target_compile_definitions(io_tests PRIVATE SHARDBOOST_DEFAULT_TEST_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
