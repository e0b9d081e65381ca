weightmap_add_tests(keras_tests weightmap::converter)
