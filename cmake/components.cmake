# Declares the current folder of src/ as the library shardboost_NAME.
#
# Its headers are included as "NAME/file.hpp", through a link that only its dependents have on their
# include path, so including a component without depending on it fails the build.
function(shardboost_component name)
  set(link_root ${PROJECT_BINARY_DIR}/components/${name})
  file(MAKE_DIRECTORY ${link_root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${link_root}/${name} SYMBOLIC)
  add_library(shardboost_${name} STATIC ${ARGN})
  target_include_directories(shardboost_${name} PUBLIC ${link_root})
endfunction()
