# `predict` with the decoders of tables, images and audio. It is a program of its own, since loading their libraries
# would slow the start of every other command.
file(GLOB sources CONFIGURE_DEPENDS *.cpp tables/*.cpp media/*.cpp)
add_executable(weightmap-predict ${sources})
target_link_libraries(weightmap-predict PRIVATE weightmap_cli_predict weightmap_dep_decoders)
weightmap_unity_build(weightmap-predict)
