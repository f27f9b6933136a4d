#include "birch/siblings.hpp"

#include <algorithm>
#include <limits>

namespace covey::cf {

void Siblings::read(const Nodes& nodes, Node* node) {
  kernels_ = &nodes.kernels();
  cols_ = nodes.layout().cols;
  padded_cols_ = nodes.layout().padded_cols;
  entries_.assign(nodes.entries(node), nodes.entries(node) + node->size);
  means_.resize(size() * padded_cols_);
  for (std::size_t i = 0; i < size(); ++i) nodes.read_mean(node, i, &means_[i * padded_cols_]);

  // Copies of the last mean fill the columns up, which changes no largest distance.
  const std::size_t length = round_up(size(), simd::kCfRun);
  distances_.resize(length);
  other_distances_.resize(length);
  columns_.resize(length * cols_);
  for (std::size_t j = 0; j < cols_; ++j) {
    double* column = &columns_[j * length];
    for (std::size_t i = 0; i < size(); ++i) column[i] = mean(i)[j];
    std::fill(column + size(), column + length, column[size() - 1]);
  }
}

// Squared distances from entry `from` to those from `first` on, and the largest of them.
double Siblings::measure(std::size_t from, std::size_t first, std::vector<double>& out, Team& team) const {
  if (columns_.size() > 4096) team.poll();
  return kernels_->distances({columns_.data(), out.size(), cols_}, first / simd::kCfRun * simd::kCfRun,
                             mean(from), out.data());
}

const std::vector<char>& Siblings::sides(Team& team) {
  std::size_t seed = 0;
  double farthest = 0;
  for (std::size_t i = 0; i + 1 < size(); ++i) {
    const double largest = measure(i, i + 1, distances_, team);
    if (largest > farthest) seed = i;
    farthest = std::max(farthest, largest);
  }
  measure(seed, 0, distances_, team);
  const auto other_seed = std::find(distances_.begin(), distances_.end(), farthest) - distances_.begin();
  measure(static_cast<std::size_t>(other_seed), 0, other_distances_, team);
  sides_.resize(size());
  for (std::size_t i = 0; i < size(); ++i) sides_[i] = distances_[i] < other_distances_[i] ? 0 : 1;
  sides_[seed] = 0;
  return sides_;
}

void Siblings::list_joint_radii(std::vector<double>& out, Team& team) {
  if (size() < 2) return;
  for (std::size_t i = 0; i < size(); ++i) {
    measure(i, 0, distances_, team);
    distances_[i] = std::numeric_limits<double>::infinity();
    const double* nearest = std::min_element(distances_.data(), distances_.data() + size());
    const Entry& other = entries_[static_cast<std::size_t>(nearest - distances_.data())];
    const double total = entries_[i].weight + other.weight;
    out.push_back(simd::joint_scatter(entries_[i].weight, entries_[i].scatter, other.scatter,
                                      other.weight / total, *nearest) /
                  total);
  }
}

}  // namespace covey::cf
