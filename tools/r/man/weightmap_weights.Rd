\name{weightmap_weights}
\alias{weightmap_weights}
\title{Copy a Model's Weights}
\description{Gives the weights as R arrays, in the order of keras's \code{get_weights} where the source tells that.}
\usage{weightmap_weights(model, names = NULL)}
\arguments{
  \item{model}{A model from \code{\link{weightmap_load}}.}
  \item{names}{Those to copy, as \code{summary(model)} lists them; by default all.}
}
\value{A named list of arrays.}
\examples{
source <- system.file("extdata", "digits.h5", package = "weightmap")
model <- weightmap_load(weightmap_convert(source, tempfile(fileext = ".wmap")))
lapply(weightmap_weights(model), dim)
}
