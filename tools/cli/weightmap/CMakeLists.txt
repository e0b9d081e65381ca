# A library, so that its tests can link it.
file(GLOB sources CONFIGURE_DEPENDS bench/*.cpp)
add_library(weightmap_cli_bench STATIC ${sources})
target_link_libraries(weightmap_cli_bench PUBLIC weightmap_cli_common)
weightmap_unity_build(weightmap_cli_bench)

file(GLOB sources CONFIGURE_DEPENDS main.cpp commands/*.cpp)
add_executable(weightmap_cli ${sources})
set_target_properties(weightmap_cli PROPERTIES OUTPUT_NAME weightmap)
target_link_libraries(weightmap_cli PRIVATE weightmap_cli_predict weightmap_cli_bench)
weightmap_unity_build(weightmap_cli)

# Loading libstdc++ would double the time that the command takes to start.
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc;-Wl,--gc-sections,--as-needed" WEIGHTMAP_HAS_STATIC_LIBSTDCXX)
if(WEIGHTMAP_HAS_STATIC_LIBSTDCXX AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_options(weightmap_cli PRIVATE -static-libstdc++ -static-libgcc "LINKER:--gc-sections,--as-needed")
endif()
