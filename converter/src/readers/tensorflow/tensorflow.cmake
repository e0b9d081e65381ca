# What the TensorFlow readers link.

weightmap_find_headers(protozero protozero/pbf_reader.hpp libprotozero-dev)
weightmap_find_headers(leveldb leveldb/table.h libleveldb-dev)
weightmap_find_headers(snappy snappy-c.h libsnappy-dev)
weightmap_find_headers(isal isa-l/crc.h libisal-dev)
find_library(WEIGHTMAP_LEVELDB_LIBRARY leveldb)
weightmap_require(WEIGHTMAP_LEVELDB_LIBRARY "LevelDB" libleveldb-dev)
find_library(WEIGHTMAP_SNAPPY_LIBRARY snappy)
weightmap_require(WEIGHTMAP_SNAPPY_LIBRARY "Snappy" libsnappy-dev)
find_library(WEIGHTMAP_ISAL_LIBRARY isal)
weightmap_require(WEIGHTMAP_ISAL_LIBRARY "ISA-L" libisal-dev)

target_link_libraries(weightmap_converter
                      PRIVATE $<BUILD_INTERFACE:weightmap_dep_protozero> $<BUILD_INTERFACE:weightmap_dep_leveldb>
                              $<BUILD_INTERFACE:weightmap_dep_snappy> $<BUILD_INTERFACE:weightmap_dep_isal>
                              "${WEIGHTMAP_LEVELDB_LIBRARY}" "${WEIGHTMAP_SNAPPY_LIBRARY}" "${WEIGHTMAP_ISAL_LIBRARY}")
# LevelDB is built without RTTI by default, and a class derived from one of its own would not link with it.
set_source_files_properties("${CMAKE_CURRENT_LIST_DIR}/table.cpp" PROPERTIES COMPILE_OPTIONS
                            "-fno-rtti;-fno-sanitize=vptr")
