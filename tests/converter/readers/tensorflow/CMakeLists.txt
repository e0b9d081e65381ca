weightmap_add_tests(tensorflow_reader_tests weightmap::converter weightmap_dep_protozero PkgConfig::weightmap_isal
                    leveldb::leveldb)
