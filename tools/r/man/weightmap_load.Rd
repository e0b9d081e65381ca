\name{weightmap_load}
\alias{weightmap_load}
\alias{weightmap}
\alias{print.weightmap_model}
\alias{summary.weightmap_model}
\alias{print.summary.weightmap_model}
\title{Load a Model}
\description{Maps a container into memory. No weight is read or copied, and all processes on a host share one copy.}
\usage{
weightmap_load(path, paging = "lazy", threads = NULL, max_scratch_bytes = NULL)

\method{summary}{weightmap_model}(object, ...)
}
\arguments{
  \item{path}{A container from \code{\link{weightmap_convert}}.}
  \item{paging}{When the weights come into memory: \code{"lazy"} when they are used, \code{"background"} from now on,
    \code{"prefault"} at once, \code{"lock"} at once and for good, \code{"read"} as a private copy.}
  \item{threads}{The most that a prediction uses; by default one for each CPU. Give 1 for parallel workers.}
  \item{max_scratch_bytes}{A prediction that needs more working memory is refused; by default 8 GiB.}
  \item{object}{A model.}
  \item{...}{Unused.}
}
\details{
  A model is saved by \code{\link{saveRDS}}, and sent to a worker, as its absolute path and the hash of its content. At
  its first use there it maps that file again, and it is an error if the content differs.

  Replace a loaded file by renaming another over it, as \code{weightmap_convert} does. Copying over it changes the
  weights, and can end the R session.
}
\value{
  A \code{weightmap_model}, with the elements \code{path} and \code{hash}. Its summary has the data frames
  \code{inputs}, \code{outputs} and \code{weights}.
}
\seealso{\code{\link{predict.weightmap_model}}, \code{\link{weightmap_weights}}}
\examples{
source <- system.file("extdata", "digits.h5", package = "weightmap")
model <- weightmap_load(weightmap_convert(source, tempfile(fileext = ".wmap")))
model
summary(model)
}
