// Gaussian elimination turns [A | I] into [R | R⁻ᵀ], where Rᵀ R = A. Nearly all of it is adding outer
// products of finished rows to later ones, which is the kernel of EM's M step.
#include "search/cholesky.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "core/buffer.hpp"
#include "simd/moment_kernels.hpp"

namespace covey {
namespace {

constexpr std::size_t kBand = simd::kMomentPadding;
constexpr std::size_t kPanel = simd::kMomentBatch;

// Two square matrices side by side, padded for the kernel. They start as zeros.
class Tableau {
 public:
  Tableau(std::size_t cols, Team& team)
      : cols_(cols), half_(round_up(cols, kBand)), stride_(2 * half_ + kBand), team_(team) {
    values_.resize(cols * stride_);
    for_rows([&](std::size_t i) { std::fill_n(left(i), stride_, 0.0); });
  }

  double* left(std::size_t row) { return &values_[row * stride_]; }
  double* right(std::size_t row) { return left(row) + half_; }

  template <class Body>
  void for_rows(const Body& body) {
    for (std::size_t i = 0; i < cols_; ++i) {
      if (i % kPanel == kPanel - 1) team_.poll();
      body(i);
    }
  }

  /// Replaces the left upper triangle, which holds −A, by R. Returns false if A is not positive definite.
  bool factor() { return eliminate(true, false); }
  /// Writes R⁻ᵀ on the right, given R on the left.
  void invert() { eliminate(false, true); }
  bool factor_and_invert() { return eliminate(true, true); }

  /// Writes Tᵀ T for the T on the left. It adds to the right, which must hold zeros.
  void write_gram(bool is_lower, double* out) {
    for (std::size_t first = 0; first < cols_; first += kPanel) {
      const std::size_t end = std::min(cols_, first + kPanel);
      for (std::size_t row = 0; row < (is_lower ? end : cols_); row += kBand) {
        const std::size_t rows = std::min(kBand, cols_ - row);
        add({left(first) + row, left(first), stride_, end - first, right(row), stride_, rows, row + rows});
      }
    }
    for_rows([&](std::size_t i) {
      for (std::size_t j = 0; j <= i; ++j) out[i * cols_ + j] = out[j * cols_ + i] = right(i)[j];
    });
  }

 private:
  void add(const simd::Products& products) {
    if (products.count == 0 || products.cols == 0) return;
    kernels_.add_products(products);
    if (products.count * products.cols > 8192) team_.poll();
  }

  // Unfinished rows are negated, so that adding products subtracts them.
  bool eliminate(bool factors, bool inverts) {
    const auto update = [&](std::size_t row, std::size_t rows, std::size_t first, std::size_t end) {
      const std::size_t from = factors ? row / kBand * kBand : half_;
      add({left(first) + row, left(first) + from, stride_, end - first, left(row) + from, stride_,
           std::min(rows, cols_ - row), (inverts ? half_ + end : cols_) - from});
    };
    for (std::size_t i = 0; i < cols_; ++i) {
      const std::size_t panel = i / kPanel * kPanel;
      if (i == panel && i > 0) {
        for (std::size_t row = i; row < cols_; row += kBand) update(row, kBand, i - kPanel, i);
      }
      if (i % kBand == 0) update(i, kBand, panel, i);
      update(i, 1, i / kBand * kBand, i);
      const double pivot = factors ? std::sqrt(-left(i)[i]) : left(i)[i];
      if (!(pivot > 0)) return false;
      const double scale = -1 / pivot;
      right(i)[i] = inverts ? -1 : 0;
      for (std::size_t j = factors ? i : half_; j <= (inverts ? half_ + i : cols_ - 1); ++j)
        left(i)[j] *= scale;
      left(i)[i] = pivot;
    }
    return true;
  }

  const simd::MomentKernels& kernels_ = simd::kernels<simd::MomentKernels>();
  std::size_t cols_;
  std::size_t half_;
  std::size_t stride_;
  Team& team_;
  Buffer<double> values_;
};

// A squared pivot below this share of its diagonal entry is rounding noise.
double noise_share(std::size_t cols) {
  return static_cast<double>(32 + cols) * std::numeric_limits<double>::epsilon();
}

}  // namespace

bool factor_covariance(const double* covariance, std::size_t cols, double* factor, Team& team) {
  Tableau tableau(cols, team);
  tableau.for_rows([&](std::size_t i) {
    for (std::size_t j = i; j < cols; ++j) tableau.left(i)[j] = -covariance[i * cols + j];
  });
  if (!tableau.factor_and_invert()) return false;
  bool is_regular = true;
  double trace = 0;  // of the precision
  tableau.for_rows([&](std::size_t i) {
    is_regular &= tableau.left(i)[i] * tableau.left(i)[i] > noise_share(cols) * covariance[i * cols + i];
    double* row = factor + i * cols;
    std::fill_n(row, i, 0.0);
    for (std::size_t j = i; j < cols; ++j) row[j] = tableau.right(j)[i];
    trace += std::transform_reduce(row + i, row + cols, row + i, 0.0);
  });
  return is_regular && std::isfinite(trace);
}

bool factor_with_jitter(double* covariance, std::size_t cols, double* factor, Team& team) {
  if (factor_covariance(covariance, cols, factor, team)) return true;
  std::vector<double> variances(cols);
  for (std::size_t i = 0; i < cols; ++i) variances[i] = covariance[i * cols + i];
  double share = noise_share(cols);
  while (share <= static_cast<double>(cols)) {
    for (std::size_t i = 0; i < cols; ++i) covariance[i * cols + i] = variances[i] * (1 + share);
    if (factor_covariance(covariance, cols, factor, team)) return true;
    share *= 4;
  }
  return false;
}

bool factor_precision(const double* precision, std::size_t cols, double* factor, Team& team) {
  // With the order of the columns reversed, Rᵀ is upper triangular.
  const std::size_t last = cols - 1;
  Tableau tableau(cols, team);
  tableau.for_rows([&](std::size_t i) {
    for (std::size_t j = i; j < cols; ++j) tableau.left(i)[j] = -precision[(last - i) * cols + last - j];
  });
  if (!tableau.factor()) return false;
  bool is_finite = true;
  tableau.for_rows([&](std::size_t i) {
    double* row = factor + i * cols;
    std::fill_n(row, i, 0.0);
    for (std::size_t j = i; j < cols; ++j) row[j] = tableau.left(last - j)[last - i];
    is_finite &= std::isfinite(row[i]);  // any other entry that is not finite has spoilt a pivot
  });
  return is_finite;
}

void precision_of(const double* factor, std::size_t cols, bool is_upper, double* precision, Team& team) {
  Tableau tableau(cols, team);
  tableau.for_rows([&](std::size_t i) {
    for (std::size_t j = 0; j < (is_upper ? i + 1 : cols); ++j) tableau.left(i)[j] = factor[j * cols + i];
  });
  tableau.write_gram(is_upper, precision);
}

void covariance_of(const double* factor, std::size_t cols, double* covariance, Team& team) {
  Tableau tableau(cols, team);
  tableau.for_rows([&](std::size_t i) { std::copy_n(factor + i * cols, cols, tableau.left(i)); });
  tableau.invert();
  tableau.for_rows([&](std::size_t i) { std::copy_n(tableau.right(i), cols, covariance + i * cols); });
  precision_of(covariance, cols, false, covariance, team);
}

void colour(const double* factor, std::size_t cols, double* draws) {
  for (std::size_t i = 0; i < cols; ++i, factor += cols) {
    const double value = draws[i] /= factor[i];
    for (std::size_t j = i + 1; j < cols; ++j) draws[j] -= factor[j] * value;
  }
}

}  // namespace covey
