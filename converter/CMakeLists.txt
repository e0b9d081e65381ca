weightmap_find_headers(rapidjson rapidjson/document.h rapidjson-dev)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(weightmap_converter STATIC ${sources})
add_library(weightmap::converter ALIAS weightmap_converter)
set_target_properties(weightmap_converter PROPERTIES EXPORT_NAME converter)
target_include_directories(weightmap_converter PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                      $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(weightmap_converter PUBLIC weightmap::runtime
                      PRIVATE $<BUILD_INTERFACE:weightmap_schema> $<BUILD_INTERFACE:weightmap_dep_rapidjson>)

include(exchange/exchange.cmake)
include(src/tensorflow/tensorflow.cmake)
