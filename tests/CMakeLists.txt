option(WEIGHTMAP_BUILD_FUZZER "Link the fuzz targets with libFuzzer, as tests/fuzz/run does (needs Clang)" OFF)

find_package(Catch2 QUIET)
weightmap_require(Catch2_FOUND "Catch2" catch2)

# Optimising Catch2's macros takes several times longer than the tests take to run.
add_compile_options(-O0 -U_FORTIFY_SOURCE)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(weightmap_test_support OBJECT ${support_sources})
set(test_folders
    WEIGHTMAP_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures" WEIGHTMAP_BIN="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
target_compile_definitions(weightmap_test_support PUBLIC ${test_folders})
target_link_libraries(weightmap_test_support PUBLIC Catch2::Catch2 weightmap::runtime weightmap_schema)

# Each folder with a CMakeLists.txt is one test program, made of all its *.cpp files.
function(weightmap_add_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE weightmap_test_support ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

set(areas runtime)
if(WEIGHTMAP_BUILD_CONVERTER)
  list(APPEND areas converter tools)
  add_subdirectory(fuzz)
endif()
foreach(area IN LISTS areas)
  file(GLOB_RECURSE lists CONFIGURE_DEPENDS ${area}/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory("${folder}")
  endforeach()
endforeach()
