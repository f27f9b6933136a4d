#include "mixture/thin_axes.hpp"

#include <algorithm>
#include <numeric>

#include "core/rows.hpp"
#include "mixture/model.hpp"
#include "search/cholesky.hpp"

namespace covey {
namespace {

// Where the entries' rounding errors are magnified less than this, a variance keeps about six digits.
constexpr double kMostMagnification = 0x1p33;
// A lighter component may have been drawn away from its rows, which no pass would find.
constexpr double kLeastMass = 1e-4;

// A matrix's thin axes: columns of its factor.
struct Thin {
  std::vector<std::size_t> columns;
  Matrix<double> directions;
};

std::vector<Thin> find_thin_axes(const Mixture& model, Team& team) {
  const CovarianceShape shape(model);
  const std::size_t cols = shape.cols;
  std::vector<Thin> found(shape.has_matrices ? shape.count : 0);
  std::vector<double> magnifications(cols);
  for (std::size_t c = 0; c < found.size(); ++c) {
    const double* factor = &model.precisions_cholesky[c * shape.size];
    std::fill(magnifications.begin(), magnifications.end(), 0.0);
    for (std::size_t i = 0; i < cols; ++i) {
      const double variance = model.covariances[c * shape.size + i * cols + i];
      const double* row = factor + i * cols;
      for (std::size_t j = i; j < cols; ++j) magnifications[j] += variance * row[j] * row[j];
    }
    auto& [columns, directions] = found[c];
    for (std::size_t j = 0; j < cols; ++j) {
      if (magnifications[j] > kMostMagnification) columns.push_back(j);
    }
    directions = Matrix<double>(columns.size(), cols);
    for (std::size_t a = 0; a < columns.size(); ++a) {
      for (std::size_t i = 0; i < cols; ++i) directions(a, i) = factor[i * cols + columns[a]];
    }
    if (cols > 32) team.poll();
  }
  return found;
}

double dot(const double* a, const double* b, std::size_t count) {
  return std::transform_reduce(a, a + count, b, 0.0);
}

// Whitened, the covariance is the identity but for the block of the thin axes, which `sums` measures.
void rescale(const Thin& thin, const double* sums, double reg_covar, double* factor, Team& team) {
  const auto& [columns, directions] = thin;
  const std::size_t count = columns.size();
  const std::size_t cols = directions.cols;
  if (count == 0 || sums[0] < kLeastMass) return;
  Matrix<double> block(count, count);
  for (std::size_t a = 0; a < count; ++a, team.poll()) {
    for (std::size_t b = 0; b <= a; ++b) {
      block(a, b) = block(b, a) =
          sums[1 + a * count + b] / sums[0] + reg_covar * dot(directions.row(a), directions.row(b), cols);
    }
  }
  Matrix<double> correction(count, count);
  if (!factor_with_jitter(block.values.data(), count, correction.values.data(), team)) return;
  std::vector<double> column(cols);
  for (std::size_t b = 0; b < count; ++b, team.poll()) {
    std::fill(column.begin(), column.end(), 0.0);
    for (std::size_t a = 0; a <= b; ++a) {
      for (std::size_t i = 0; i <= columns[a]; ++i) column[i] += directions(a, i) * correction(a, b);
    }
    for (std::size_t i = 0; i <= columns[b]; ++i) factor[i * cols + columns[b]] = column[i];
  }
}

// Adds one component's share of the rows to `sums`. Its `count` axes start at `axis`.
void add_scatter(const MatrixView<double>& rows, const double* masses, const double* axis, std::size_t count,
                 double* sums, Team& team) {
  const std::size_t cols = rows.cols;
  std::vector<double> gap(cols);
  std::vector<double> offsets(count);
  for (std::size_t i = 0; i < rows.rows; ++i) {
    if (masses[i] == 0) continue;
    std::transform(rows.row(i), rows.row(i) + cols, axis + 1, gap.begin(), std::minus<>());
    sums[0] += masses[i];
    for (std::size_t a = 0; a < count; ++a) {
      offsets[a] = dot(gap.data(), axis + a * (1 + 2 * cols) + 1 + cols, cols);
      const double pull = masses[i] * offsets[a];
      for (std::size_t b = 0; b <= a; ++b) sums[1 + a * count + b] += pull * offsets[b];
    }
    if (count * cols > 4096) team.poll();
  }
}

}  // namespace

std::vector<double> scatter_along(const Matrix<double>& axes, const WeightedRows& rows, const Mixture& model,
                                  Team& team) {
  constexpr std::size_t kBlockRows = 1024;
  const std::size_t components = model.means.rows;
  std::vector<std::size_t> counts(components);
  for (std::size_t a = 0; a < axes.rows; ++a) ++counts.at(static_cast<std::size_t>(axes(a, 0)));
  std::size_t size = 0;
  for (const std::size_t count : counts) size += count > 0 ? 1 + count * count : 0;

  struct Workspace {
    Buffer<double> rows, shares, masses;
  };
  PerWorker<Workspace> spaces(team.size());
  PerWorker<std::vector<double>> parts(team.slots());
  std::vector<double> total(size);
  const Blocks blocks{rows.points.rows(), kBlockRows};
  const auto compute = [&](std::size_t task, std::size_t slot, std::size_t worker) {
    Workspace& space = spaces[worker];
    const std::size_t begin = blocks.begin(task);
    const MatrixView<double> block = contiguous_rows(rows.points, begin, blocks.end(task), space.rows);
    space.shares.resize(block.rows * components);
    space.masses.resize(block.rows);
    mixture_probabilities(block, model, space.shares.data(), team.nested(1));
    parts[slot].assign(size, 0.0);
    double* sums = parts[slot].data();
    for (std::size_t c = 0, first = 0; c < components; first += counts[c++]) {
      if (counts[c] == 0) continue;
      for (std::size_t i = 0; i < block.rows; ++i) {
        const double weight = rows.weights != nullptr ? rows.weights[begin + i] * rows.weight_scale : 1;
        const double share = space.shares[i * components + c];
        space.masses[i] = share > 0x1p-200 ? weight * share : 0;
      }
      add_scatter(block, space.masses.data(), axes.row(first), counts[c], sums, team);
      sums += 1 + counts[c] * counts[c];
    }
  };
  team.reduce(blocks.number(), compute, [&](std::size_t slot) {
    std::transform(total.begin(), total.end(), parts[slot].begin(), total.begin(), std::plus<>());
  });
  return total;
}

void measure_thin_axes(Mixture& model, double reg_covar,
                       const std::function<std::vector<double>(const Matrix<double>&)>& scatter, Team& team) {
  const std::vector<Thin> thin = find_thin_axes(model, team);
  const bool is_tied = model.covariance_type == CovarianceType::tied;
  const std::size_t cols = model.means.cols;
  Matrix<double> axes(0, 1 + 2 * cols);
  for (std::size_t c = 0; !thin.empty() && c < model.means.rows; ++c) {
    const Matrix<double>& directions = thin[is_tied ? 0 : c].directions;
    for (std::size_t a = 0; a < directions.rows; ++a, ++axes.rows, team.poll()) {
      axes.values.push_back(static_cast<double>(c));
      axes.values.insert(axes.values.end(), model.means.row(c), model.means.row(c) + cols);
      axes.values.insert(axes.values.end(), directions.row(a), directions.row(a) + cols);
    }
  }
  if (axes.rows == 0) return;
  std::vector<double> sums = scatter(axes);
  for (std::size_t c = 0, at = 0; c < thin.size(); ++c) {
    if (thin[c].columns.empty()) continue;
    const std::size_t size = 1 + thin[c].columns.size() * thin[c].columns.size();
    for (std::size_t other = size; is_tied && other < sums.size(); ++other) sums[other % size] += sums[other];
    rescale(thin[c], &sums[at], reg_covar, &model.precisions_cholesky[c * cols * cols], team);
    at += size;
  }
}

void widen_thin_axes(Mixture& model, Team& team) {
  const std::vector<Thin> thin = find_thin_axes(model, team);
  const std::size_t cols = model.means.cols;
  for (std::size_t c = 0; c < thin.size(); ++c) {
    if (thin[c].columns.empty()) continue;
    double* covariance = &model.covariances[c * cols * cols];
    for (std::size_t j = 0; j < cols; ++j) covariance[j * cols + j] *= 1 + 0x1p-46;
    factor_with_jitter(covariance, cols, &model.precisions_cholesky[c * cols * cols], team);
  }
}

}  // namespace covey
