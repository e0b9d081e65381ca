weightmap_find_headers(rapidjson rapidjson/document.h rapidjson-dev)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(weightmap_cli_bench STATIC ${sources})
target_link_libraries(weightmap_cli_bench PUBLIC weightmap_cli_common PRIVATE weightmap_dep_rapidjson)
