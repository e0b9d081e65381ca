# `weightmap serve` hands over to this program, so that the other commands stay small and start quickly.

# All that reads a client's bytes. A library, so that the fuzzer can link it.
file(GLOB sources CONFIGURE_DEPENDS http/*.cpp protocol/*.cpp)
add_library(weightmap_server_protocols STATIC ${sources})
target_link_libraries(weightmap_server_protocols PUBLIC weightmap_cli_common
                      PRIVATE weightmap_dep_boost weightmap_dep_rapidjson PkgConfig::weightmap_zlib)
weightmap_unity_build(weightmap_server_protocols)

# The tokenizer is compiled again here, since linking the converter would bring HDF5.
set(readers "${PROJECT_SOURCE_DIR}/converter/src/readers/tensorflow")
file(GLOB sources CONFIGURE_DEPENDS *.cpp models/*.cpp)
add_executable(weightmap-serve ${sources} "${readers}/text_tokens.cpp" "${readers}/parse_error.cpp")
target_link_libraries(weightmap-serve PRIVATE weightmap_server_protocols)
weightmap_unity_build(weightmap-serve)
