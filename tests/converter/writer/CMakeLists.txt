weightmap_add_tests(writer_tests weightmap::converter)
