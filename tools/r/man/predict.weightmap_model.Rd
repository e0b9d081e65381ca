\name{predict.weightmap_model}
\alias{predict.weightmap_model}
\title{Predict}
\description{Runs a model on a batch of examples, from its initial state. An interrupt ends it.}
\usage{
\method{predict}{weightmap_model}(object, x, batch_size = NULL, verbose = NULL, ..., newdata)
}
\arguments{
  \item{object}{A model from \code{\link{weightmap_load}}.}
  \item{x, newdata}{An array whose first dimension runs over the examples, a list of those, or a data frame.}
  \item{batch_size}{The examples computed at a time; by default it is chosen by their size.}
  \item{verbose}{Ignored, so that calls written for keras work.}
  \item{...}{Must be empty.}
}
\details{
  \code{x[i, j, k]} means what it does for keras. A last dimension of length 1 is added or dropped where the input needs
  that, so a plain vector has one value for each example.

  A list gives several inputs, by name or in order. A data frame gives each input the column of its name, and its other
  columns are ignored; a model whose only input has several values for each example takes the whole frame.

  A string input takes characters and factors, and refuses \code{NA}. Other inputs take numbers, logicals, raw bytes and
  \code{integer64}, but no factor. An \code{NA} among floats is computed with as \code{NaN}.
}
\value{
  An array of doubles, logicals or strings; for several outputs, a named list of those.
}
\seealso{\code{\link{weightmap_stream}}}
\examples{
source <- system.file("extdata", "digits.h5", package = "weightmap")
model <- weightmap_load(weightmap_convert(source, tempfile(fileext = ".wmap")))
images <- array(runif(3 * 8 * 8), c(3, 8, 8, 1))
max.col(predict(model, images), "first") - 1
}
