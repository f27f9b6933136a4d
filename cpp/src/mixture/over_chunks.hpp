// A Gaussian mixture over chunks of rows that live elsewhere. Each pass sends every chunk the same request,
// and adds up their answers.
#pragma once

#include <functional>
#include <vector>

#include "covey/mixture.hpp"
#include "mixture/summarise.hpp"

namespace covey {

struct MixtureRequest {
  /// One without weights gives each row wholly to the nearest mean.
  Mixture model;
  Anchors anchors;
  double weight_scale;
  /// If there are any, the answer is that of `scatter_along`.
  Matrix<double> thin_axes;
};

/// One chunk's answer: its summary's records, then its log-likelihood. The rows and weights must be checked.
std::vector<double> summarise_chunk(const DataView& rows, Span<double> weights, const MixtureRequest& request,
                                    const Execution& execution);

struct MixtureChunks {
  /// Has the shape of all the rows together, but repeats one that has weight.
  DataView outline;
  double largest_weight;
  /// The sum of all the chunks' answers.
  std::function<std::vector<double>(const MixtureRequest&)> ask;
  /// A run starts from the clusters about these.
  std::function<Matrix<double>()> draw_centers;
};

/// The result has no labels.
GaussianMixtureResult mixture_over_chunks(const MixtureChunks& chunks, const GaussianMixtureOptions& options,
                                          const Execution& execution);

}  // namespace covey
