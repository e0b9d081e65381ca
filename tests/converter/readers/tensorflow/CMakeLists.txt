weightmap_add_tests(tensorflow_reader_tests weightmap::converter weightmap_dep_protozero weightmap_dep_leveldb
                    weightmap_dep_isal "${WEIGHTMAP_LEVELDB_LIBRARY}")
