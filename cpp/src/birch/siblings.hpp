// A copy of one node's entries, for the work that compares them all with each other.
#pragma once

#include <cstddef>
#include <vector>

#include "birch/nodes.hpp"
#include "core/team.hpp"

namespace covey::cf {

class Siblings {
 public:
  void read(const Nodes& nodes, Node* node);

  std::size_t size() const { return entries_.size(); }
  const Entry& entry(std::size_t i) const { return entries_[i]; }
  const double* mean(std::size_t i) const {
    return entries_[i].record != nullptr ? entries_[i].record : &means_[i * cols_];
  }

  /// Splits as scikit-learn does. The first of the farthest pairs are the seeds; an entry's side is 0 if it
  /// is the first seed or strictly nearer to it, else 1.
  const std::vector<char>& sides(Team& team);

  /// For each subcluster of a leaf, appends the squared radius that it and its nearest sibling would have.
  void list_joint_radii(std::vector<double>& out, Team& team);

 private:
  // The first entry of the first of the farthest pairs. The screens of long means nearly always settle it.
  std::size_t first_seed(Team& team);
  simd::CfColumns columns() { return {columns_.data(), distances_.size(), cols_}; }
  void poll_if_large(Team& team) const {
    if (columns_.size() > 4096) team.poll();
  }

  const simd::CfKernels* kernels_ = nullptr;
  const simd::CfLayout* layout_ = nullptr;
  std::size_t cols_ = 0;
  std::vector<Entry> entries_;
  Buffer<double> means_;  // of entries without records
  Buffer<double> columns_;
  std::vector<double> distances_, other_distances_;
  std::vector<float> lower_, upper_;
  std::vector<char> sides_;
};

}  // namespace covey::cf
