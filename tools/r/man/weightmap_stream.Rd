\name{weightmap_stream}
\alias{weightmap_stream}
\alias{weightmap_reset}
\alias{predict.weightmap_stream}
\alias{print.weightmap_stream}
\title{Predict a Sequence in Chunks}
\description{A stream keeps a model's state from one prediction to the next. It cannot be saved or sent to a worker.}
\usage{
weightmap_stream(model, streaming = TRUE)

\method{predict}{weightmap_stream}(object, x, ...)

weightmap_reset(stream)
}
\arguments{
  \item{model}{A model from \code{\link{weightmap_load}}.}
  \item{streaming}{If true, every RNN and causal convolution keeps its state, so that chunks along the second dimension
    give what the whole sequence would. If false, only layers that were saved as stateful do.}
  \item{object, stream}{A stream.}
  \item{x}{The next chunk, as for \code{\link{predict.weightmap_model}}.}
  \item{...}{Unused.}
}
\value{A \code{weightmap_stream}, which \code{weightmap_reset} puts back to its start.}
\examples{
source <- system.file("extdata", "digits.h5", package = "weightmap")
model <- weightmap_load(weightmap_convert(source, tempfile(fileext = ".wmap")))
stream <- weightmap_stream(model, streaming = FALSE)
predict(stream, array(0, c(1, 8, 8, 1)))
weightmap_reset(stream)
}
