find_package(Catch2 QUIET)
weightmap_require(Catch2_FOUND "Catch2" catch2)
if(WEIGHTMAP_BUILD_CONVERTER)
  # It writes tables for the reader of TensorFlow's checkpoints to be checked against.
  find_package(leveldb CONFIG QUIET)
  weightmap_require(leveldb_FOUND "LevelDB for its tests" libleveldb-dev)
endif()

# Catch2's header is so large that a folder of tests always compiles as one file.
set(WEIGHTMAP_UNITY_BUILD ON)

# Optimising Catch2's macros takes several times longer than the tests take to run.
add_compile_options(-O0 -U_FORTIFY_SOURCE)
# Parsing its header takes seconds, so a folder of tests always compiles as one file.
set(WEIGHTMAP_UNITY_BUILD ON)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(weightmap_test_support OBJECT ${support_sources})
set(test_folders
    WEIGHTMAP_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures" WEIGHTMAP_BIN="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
target_compile_definitions(weightmap_test_support PUBLIC ${test_folders})
target_link_libraries(weightmap_test_support PUBLIC Catch2::Catch2 weightmap::runtime weightmap_schema)
weightmap_unity_build(weightmap_test_support)

# weightmap_add_tests(NAME [LIBRARY...] [FOLDERS FOLDER...]): each folder with a CMakeLists.txt is one test program,
# made of its *.cpp files and those of the named folders. With FILTER SPEC, ctest runs only the cases that match.
function(weightmap_add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" FILTER FOLDERS)
  list(TRANSFORM given_FOLDERS APPEND "/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp ${given_FOLDERS})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE weightmap_test_support ${given_UNPARSED_ARGUMENTS})
  weightmap_unity_build(${name})
  add_test(NAME ${name} COMMAND ${name} ${given_FILTER})
endfunction()

set(areas runtime)
add_subdirectory(packages)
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
