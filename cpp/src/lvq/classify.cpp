#include <algorithm>
#include <cmath>

#include "core/checks.hpp"
#include "core/floats.hpp"
#include "core/rows.hpp"
#include "covey/centers.hpp"
#include "covey/lvq.hpp"
#include "lvq/start.hpp"

namespace covey {
namespace {

struct NearestTwo {
  double first = kInfinity;
  double second = kInfinity;
};

NearestTwo nearest_two(const double* squares, std::size_t count) {
  NearestTwo nearest;
  for (std::size_t i = 0; i < count; ++i) {
    nearest.second = std::min(nearest.second, std::max(nearest.first, squares[i]));
    nearest.first = std::min(nearest.first, squares[i]);
  }
  return nearest;
}

double score(double own, double other) {
  if (own == other) return 0;
  if (std::isinf(own + other)) return own < other ? 1 : -1;
  return (other - own) / (other + own);
}

class Scorer {
 public:
  Scorer(const DataView& prototypes, Span<std::int32_t> labels, std::size_t classes)
      : prototypes_(checked_copy(prototypes, "prototypes_")), labels_(labels), classes_(classes) {}

  void write(const MatrixView<double>& rows, Buffer<double>& distances, double* out,
             const Execution& execution) const {
    const std::size_t count = prototypes_.rows;
    distances.resize(rows.rows * count);
    center_distances(rows, prototypes_, distances.data(), execution);
    std::fill_n(out, rows.rows * classes_, kInfinity);
    for (std::size_t c = 0; c < count; ++c) {
      for (std::size_t i = 0; i < rows.rows; ++i) {
        double& least = out[i * classes_ + labels_[c]];
        least = std::min(least, distances[i * count + c] * distances[i * count + c]);
      }
    }
    const double rounding = static_cast<double>(rows.cols + 4) * 0x1p-50;
    for (std::size_t i = 0; i < rows.rows; ++i, out += classes_) {
      NearestTwo nearest = nearest_two(out, classes_);
      // The highest score must name the class that lvq_predict does.
      if (nearest.second <= nearest.first * (1 + rounding) + 0x1p-1000) {
        write_reference_squares(rows.row(i), out);
        nearest = nearest_two(out, classes_);
      }
      for (std::size_t label = 0; label < classes_; ++label) {
        out[label] = score(out[label], out[label] == nearest.first ? nearest.second : nearest.first);
      }
    }
  }

 private:
  void write_reference_squares(const double* row, double* out) const {
    std::fill_n(out, classes_, kInfinity);
    for (std::size_t c = 0; c < prototypes_.rows; ++c) {
      out[labels_[c]] =
          std::min(out[labels_[c]], squared_distance(row, prototypes_.row(c), prototypes_.cols));
    }
  }

  Matrix<double> prototypes_;
  Span<std::int32_t> labels_;
  std::size_t classes_;
};

}  // namespace

std::vector<std::int32_t> lvq_predict(const DataView& points, const DataView& prototypes,
                                      Span<std::int32_t> prototype_labels, const Execution& execution) {
  check_prototype_labels(prototype_labels, prototypes);
  std::vector<std::int32_t> labels = nearest_centers(points, prototypes, execution);
  for (std::int32_t& label : labels) label = prototype_labels[label];
  return labels;
}

void lvq_scores(const DataView& points, const DataView& prototypes, Span<std::int32_t> prototype_labels,
                std::size_t n_classes, double* out, const Execution& execution) {
  require(check_prototype_labels(prototype_labels, prototypes) <= n_classes,
          "prototype_labels holds a class beyond the ", n_classes, " that are scored.");
  Team team(execution);
  check_points(points, team);
  const Scorer scorer(prototypes, prototype_labels, n_classes);
  struct Scratch {
    Buffer<double> rows, distances;
  };
  PerWorker<Scratch> scratches(team.size());
  const Blocks blocks{points.rows(),
                      round_up(rows_per_task((points.cols() + 32) * prototypes.rows() / 2), 32)};
  team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t worker) {
    Scratch& scratch = scratches[worker];
    scorer.write(contiguous_rows(points, begin, end, scratch.rows), scratch.distances,
                 out + begin * n_classes, team.nested(1));
  });
}

}  // namespace covey
