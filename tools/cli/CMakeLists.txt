weightmap_find_headers(cli11 CLI/App.hpp libcli11-dev)

# What `weightmap` and `weightmap-convert` share.
file(GLOB common_sources CONFIGURE_DEPENDS common/*.cpp)
add_library(weightmap_cli_common STATIC ${common_sources})
set_source_files_properties(common/command.cpp PROPERTIES COMPILE_DEFINITIONS WEIGHTMAP_VERSION="${PROJECT_VERSION}")
target_link_libraries(weightmap_cli_common PUBLIC weightmap_exchange PRIVATE weightmap_dep_cli11)

add_subdirectory(converter)
add_subdirectory(weightmap/bench)

file(GLOB sources CONFIGURE_DEPENDS weightmap/main.cpp weightmap/commands/*.cpp weightmap/predict/*.cpp)
add_executable(weightmap_cli ${sources})
set_target_properties(weightmap_cli PROPERTIES OUTPUT_NAME weightmap)
target_link_libraries(weightmap_cli PRIVATE weightmap_cli_common weightmap_cli_bench)

# Loading libstdc++ would double the time that the command takes to start.
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc;-Wl,--gc-sections,--as-needed" WEIGHTMAP_HAS_STATIC_LIBSTDCXX)
if(WEIGHTMAP_HAS_STATIC_LIBSTDCXX AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_options(weightmap_cli PRIVATE -static-libstdc++ -static-libgcc "LINKER:--gc-sections,--as-needed")
endif()
