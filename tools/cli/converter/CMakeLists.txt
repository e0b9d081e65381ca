# Everything that reads a source. It is a program of its own because loading HDF5 takes longer than any other
# command of `weightmap`, which hands over to it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(weightmap-convert ${sources})
target_link_libraries(weightmap-convert PRIVATE weightmap_cli_common weightmap::converter)
weightmap_unity_build(weightmap-convert)
