# What Keras gave, as R arrays.
keras <- lapply(jsonlite::read_json(test_path("fixtures", "expected.json"), simplifyVector = TRUE), function(arrays) {
  lapply(arrays, function(each) aperm(array(each$values, rev(each$shape))))
})

fixture <- function(name) test_path("fixtures", paste0(name, ".keras"))

loaded <- function(name, ...) weightmap_load(weightmap_convert(fixture(name), tempfile(fileext = ".wmap")), ...)

expect_keras <- function(found, expected) {
  expect_identical(dim(found), dim(expected))
  expect_lt(max(abs(found - expected)), 1e-5)
}
