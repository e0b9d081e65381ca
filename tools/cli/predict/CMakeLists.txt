# `predict`, without the decoders of tables, images and audio. `weightmap` runs it on arrays, and otherwise hands over
# to `weightmap-predict`.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(weightmap_cli_predict STATIC ${sources})
target_link_libraries(weightmap_cli_predict PUBLIC weightmap_cli_common)
weightmap_unity_build(weightmap_cli_predict)
