// Learning vector quantisation: a classifier made of labelled prototypes, which the rows move one at a time.
//
// The rules are Kohonen's (The self-organizing map, 1990; Self-Organizing Maps, 1995) and Sato and Yamada's
// (Generalized learning vector quantization, 1995). Each step moves the prototypes that float64 brute force
// picks, the lowest index among equals. covey/centers.hpp gives a row's nearest prototype and its distances.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "covey/execution.hpp"
#include "covey/random_state.hpp"
#include "covey/views.hpp"

namespace covey {

/// Which prototypes a row moves, and how.
enum class LvqRule {
  lvq1,    ///< the nearest prototype moves towards a row of its class, and away from any other
  olvq1,   ///< LVQ1 with a rate for each prototype, which falls when it is right and rises when it is wrong
  lvq2_1,  ///< the nearest two move, if just one has the row's class and the row is near their border
  lvq3,    ///< LVQ2.1, and the nearest two also move a little towards the row if both have its class
  glvq,    ///< the nearest of the row's class and the nearest of the others move, by a soft margin's gradient
};

/// Where the prototypes start.
enum class LvqInit {
  kmeans,  ///< k-means centres of each class
  random,  ///< distinct rows of each class, drawn in proportion to their weights
};

/// The options of `lvq` and `lvq_partial_fit`.
struct LvqOptions {
  LvqRule rule = LvqRule::lvq1;  ///< which prototypes a row moves
  /// A class with fewer rows gets one prototype a row.
  std::size_t prototypes_per_class = 1;
  /// When not empty, entry c replaces `prototypes_per_class` for class c.
  std::vector<std::size_t> prototypes_by_class;
  LvqInit init = LvqInit::kmeans;  ///< where they start
  /// When it has rows, training starts here, whatever the three above say. Every class needs a prototype.
  DataView initial_prototypes;
  Span<std::int32_t> prototype_labels;  ///< the class of each of those
  /// The rate of the first epoch, in (0, 1]. Unset, it suits the rule and the number of rows, and `lvq`
  /// returns earlier prototypes if the last ones misclassify clearly more of the rows.
  std::optional<double> learning_rate;
  /// Epochs. The rate, the window and epsilon shrink linearly from one to the next.
  std::size_t max_iter = 20;
  /// Training stops once an epoch's squared moves add up to less than `tol` times a typical column variance.
  double tol = 1e-6;
  /// Whether each epoch takes the rows in a new random order.
  bool shuffle = true;
  /// LVQ2.1 and LVQ3: a row is near the border if its two distances' ratio exceeds (1 − window)/(1 + window).
  double window = 0.3;
  /// LVQ3: the share of the rate by which two prototypes of the row's class move.
  double epsilon = 0.1;
  RandomState random_state;  ///< for the start and the shuffles
  /// One weight a row, or empty for all ones. A row of weight w steps by 1 − (1 − rate)^w.
  Span<double> sample_weight;
};

/// What `lvq` returns, and `lvq_partial_fit` carries on from.
struct LvqModel {
  Matrix<double> prototypes;  ///< one a row
  /// The class of each prototype.
  std::vector<std::int32_t> labels;
  /// OLVQ1's rate for each prototype. The rate of the epoch caps it.
  std::vector<double> rates;
  /// Two rows: each column's least and greatest value among the rows seen and the starting prototypes. No
  /// prototype strays from this box by more than half its width.
  Matrix<double> bounds;
  /// The epochs run.
  std::size_t n_iter = 0;
};

/// `labels` holds the class of each row. Classes are numbered from 0.
LvqModel lvq(const DataView& points, Span<std::int32_t> labels, const LvqOptions& options,
             const Execution& execution = {});

/// `model`, which may be empty, after one more pass over these rows, in order and at the undecayed rate.
/// Unless the start is given, a class that is short of prototypes first gets more from these rows.
LvqModel lvq_partial_fit(const DataView& points, Span<std::int32_t> labels, LvqModel model,
                         const LvqOptions& options, const Execution& execution = {});

/// The class of each row's nearest prototype.
std::vector<std::int32_t> lvq_predict(const DataView& points, const DataView& prototypes,
                                      Span<std::int32_t> prototype_labels, const Execution& execution = {});

/// Writes `points.rows()` by `n_classes` scores in C order. A class scores (b − a)/(b + a), from −1 to 1,
/// where a and b are the squared distances to its nearest prototype and to the nearest of any other class.
void lvq_scores(const DataView& points, const DataView& prototypes, Span<std::int32_t> prototype_labels,
                std::size_t n_classes, double* out, const Execution& execution = {});

}  // namespace covey
