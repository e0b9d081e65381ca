# A project that uses weightmap from outside: installed, or as the subdirectory WEIGHTMAP_SOURCE.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(WEIGHTMAP_SOURCE)
  add_subdirectory("${WEIGHTMAP_SOURCE}" weightmap)
else()
  find_package(weightmap 1.0 REQUIRED COMPONENTS runtime converter)
endif()

add_executable(runtime_only runtime_only.cpp)
target_link_libraries(runtime_only PRIVATE weightmap::runtime)
if(TARGET weightmap::converter)
  add_executable(consumer consumer.cpp)
  target_link_libraries(consumer PRIVATE weightmap::converter weightmap::runtime)
endif()
