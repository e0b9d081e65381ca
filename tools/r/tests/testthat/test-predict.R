test_that("x[i, j, k] means what it does for keras", {
  expect_keras(predict(loaded("steps"), keras$steps$x), keras$steps$y0)
  expect_keras(predict(loaded("steps"), newdata = list(keras$steps$x), batch_size = 1, verbose = 0), keras$steps$y0)
})

test_that("a data frame of numbers goes whole to a single input", {
  model <- loaded("flowers")
  expect_keras(predict(model, as.data.frame(keras$flowers$x)), keras$flowers$y0)
  expect_identical(dim(predict(model, keras$flowers$x[0, ])), c(0L, 3L))
  expect_identical(predict(model, matrix(c(1L, 0L, 1L, 1L), 1)), predict(model, matrix(c(TRUE, FALSE, TRUE, TRUE), 1)))
  expect_true(all(is.na(predict(model, matrix(c(1L, NA, 1L, 1L), 1)))))
})

# The last member's id is no double.
people <- data.frame(
  unused = NA, member_id = keras$people$member_id[1:3], age = keras$people$age[1:3], town = keras$people$town[1:3]
)

test_that("columns and lists go to the inputs by name, and outputs come by name", {
  model <- loaded("people")
  latin1 <- transform(people, town = iconv(town, "UTF-8", "latin1"))
  for (x in list(people, transform(people, town = factor(town)), latin1, as.list(people[-1]))) {
    y <- predict(model, x)
    expect_named(y, c("risk", "cost"))
    expect_keras(y$risk, keras$people$y0[1:3, ])
  }
})

test_that("the integers of bit64 keep all their digits", {
  id <- structure(readBin(as.raw(c(1, 0, 0, 0, 0, 0, 0x20, 0)), "double", endian = "little"), class = "integer64")
  y <- predict(loaded("people"), list(town = "Oslo", age = 2, member_id = id))
  expect_keras(y$risk, keras$people$y0[4, , drop = FALSE])
})

test_that("an input that could be misread is refused", {
  model <- loaded("people")
  expect_error(predict(model, people[-3]), "no column for the model's inputs age")
  expect_error(predict(model, as.list(people)), "but the list has unused")
  expect_error(predict(model, transform(people, age = factor(age))), "'age' takes numbers, but gets a factor")
  expect_error(predict(model, transform(people, age = as.character(age))), "takes numbers, but gets character")
  expect_error(predict(model, transform(people, town = c("a", NA, "b"))), "'town' has NA at position 2")
  expect_error(predict(model, transform(people, member_id = NA_integer_)), "member_id")
  expect_error(predict(model, 1:3), "but it gets 1")
  expect_error(predict(loaded("flowers"), 1:4), "array(x, c(1, 4))", fixed = TRUE)
  expect_error(predict(model, people, batchsize = 2), "unused arguments: batchsize")
  expect_error(predict(loaded("flowers"), matrix(0, 2, 5)), "(2, 5)", fixed = TRUE)
})

test_that("a stream in chunks gives what the whole gives", {
  stream <- weightmap_stream(loaded("steps"))
  predict(stream, keras$steps$x[, 1:2, ])
  expect_keras(predict(stream, keras$steps$x[, 3:4, ]), keras$steps$y0[, 3:4, ])
  expect_keras(predict(weightmap_reset(stream), keras$steps$x), keras$steps$y0)
  expect_error(predict(unserialize(serialize(stream, NULL)), keras$steps$x), "make a new one")
})

test_that("an interrupt ends a prediction, and the model goes on working", {
  model <- loaded("steps", threads = 1)
  x <- array(0, c(1, 1e6, 3))
  predict(model, keras$steps$x)
  system(paste("(sleep 0.3; kill -INT", Sys.getpid(), ")"), wait = FALSE)
  outcome <- tryCatch(repeat predict(model, x), interrupt = function(condition) "interrupted")
  expect_identical(outcome, "interrupted")
  expect_keras(predict(model, keras$steps$x), keras$steps$y0)
})
