find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# The stable ABI applies where Python is 3.12 or later and scikit-build-core asks for it.
nanobind_add_module(shardboost_python STABLE_ABI NB_SUPPRESS_WARNINGS
  bindings/data.cpp bindings/model.cpp bindings/module.cpp bindings/pool.cpp)
target_compile_definitions(shardboost_python PRIVATE SHARDBOOST_VERSION="${PROJECT_VERSION}")
target_link_libraries(shardboost_python PRIVATE shardboost_pool)
# Other modules of the process have CUDA runtimes of their own.
target_link_options(shardboost_python PRIVATE LINKER:--exclude-libs,ALL)
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    target_compile_options(${library} PRIVATE -w)
    set_target_properties(${library} PROPERTIES UNITY_BUILD OFF)
  endif()
endforeach()

# The build folder gets a whole package, for PYTHONPATH=build/python.
set(package ${CMAKE_CURRENT_BINARY_DIR}/shardboost)
set_target_properties(shardboost_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/shardboost shardboost/*)
list(REMOVE_ITEM entries __pycache__)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/shardboost/${entry} ${package}/${entry} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS shardboost_python DESTINATION shardboost)
endif()
