weightmap_find_headers(cli11 CLI/App.hpp libcli11-dev)

# What `weightmap` and `weightmap-convert` share.
file(GLOB common_sources CONFIGURE_DEPENDS common/*.cpp)
add_library(weightmap_cli_common STATIC ${common_sources})
set_source_files_properties(common/command.cpp PROPERTIES COMPILE_DEFINITIONS WEIGHTMAP_VERSION="${PROJECT_VERSION}")
target_link_libraries(weightmap_cli_common PUBLIC weightmap_exchange PRIVATE weightmap_dep_cli11)

if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/bench/CMakeLists.txt")
  add_subdirectory(bench)
endif()
