#include "birch/siblings.hpp"

#include <algorithm>
#include <limits>

namespace covey::cf {
namespace {

constexpr std::size_t kLeastScreenedColumns = 32;

template <class T>
std::size_t first_largest(const std::vector<T>& values) {
  return static_cast<std::size_t>(std::max_element(values.begin(), values.end()) - values.begin());
}

}  // namespace

void Siblings::read(const Nodes& nodes, Node* node) {
  kernels_ = &nodes.kernels();
  layout_ = &nodes.layout();
  cols_ = layout_->cols;
  entries_.assign(nodes.entries(node), nodes.entries(node) + node->size);
  const std::size_t length = round_up(size(), simd::kCfRun);
  distances_.resize(length);
  other_distances_.resize(length);
  columns_.resize(length * nodes.layout().padded_cols);
  // Copies of the last mean fill the columns up, which changes no largest distance.
  if (!nodes.layout().in_columns) return kernels_->transpose(entries_.data(), size(), columns());
  means_.resize(size() * cols_);
  for (std::size_t j = 0; j < cols_; ++j) {
    const double* column = simd::means_of(node) + j * nodes.layout().slots;
    for (std::size_t i = 0; i < size(); ++i) means_[i * cols_ + j] = columns_[j * length + i] = column[i];
    std::fill_n(columns_.data() + j * length + size(), length - size(), column[size() - 1]);
  }
}

std::size_t Siblings::first_seed(Team& team) {
  if (!layout_->in_columns && cols_ >= kLeastScreenedColumns) {
    lower_.resize(round_up(size(), 2));
    upper_.resize(lower_.size());
    for (std::size_t first = 0; first < size(); first += 2) {
      kernels_->bound_farthest(*layout_, entries_.data(), size(), first, &lower_[first], &upper_[first]);
      if (first % simd::kCfRun == 0) poll_if_large(team);
    }
    const std::size_t best = first_largest(lower_);
    const auto may_be_first = [&](float upper) { return upper >= lower_[best]; };
    if (std::count_if(upper_.begin(), upper_.end(), may_be_first) == 1) return best;
  }
  for (std::size_t first = 0; first < size(); first += simd::kCfRun) {
    kernels_->farthest(columns(), first, &distances_[first]);
    poll_if_large(team);
  }
  return first_largest(distances_);
}

const std::vector<char>& Siblings::sides(Team& team) {
  const std::size_t seed = first_seed(team);
  kernels_->distances(columns(), mean(seed), distances_.data());
  kernels_->distances(columns(), mean(first_largest(distances_)), other_distances_.data());
  sides_.resize(size());
  for (std::size_t i = 0; i < size(); ++i) sides_[i] = distances_[i] < other_distances_[i] ? 0 : 1;
  sides_[seed] = 0;
  return sides_;
}

void Siblings::list_joint_radii(std::vector<double>& out, Team& team) {
  if (size() < 2) return;
  for (std::size_t i = 0; i < size(); ++i) {
    kernels_->distances(columns(), mean(i), distances_.data());
    poll_if_large(team);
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
