# Libraries from outside the system's folders, as in a conda environment, must still be found after installing.
if(NOT SKBUILD)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()

# What the programs share.
file(GLOB sources CONFIGURE_DEPENDS common/*.cpp)
add_library(weightmap_cli_common STATIC ${sources})
set_source_files_properties(common/command.cpp PROPERTIES COMPILE_DEFINITIONS WEIGHTMAP_VERSION="${PROJECT_VERSION}")
target_link_libraries(weightmap_cli_common PUBLIC weightmap::exchange PRIVATE CLI11::CLI11 weightmap_dep_rapidjson)
weightmap_unity_build(weightmap_cli_common)

add_subdirectory(converter)
add_subdirectory(predict)
add_subdirectory(weightmap)
if(WEIGHTMAP_BUILD_DECODERS)
  add_subdirectory(decoders)
endif()
if(WEIGHTMAP_BUILD_SERVER)
  add_subdirectory(server)
endif()

# `weightmap` and those that it hands over to, which must lie beside it.
set(programs weightmap_cli weightmap-convert)
foreach(program weightmap-predict weightmap-serve)
  if(TARGET ${program})
    list(APPEND programs ${program})
  endif()
endforeach()
set(weightmap_programs ${programs} PARENT_SCOPE)
