#include "search/row_pairs.hpp"

namespace covey {

void RowPair::read(const DataView& first, std::size_t i, const DataView& second, std::size_t j) {
  if (!first.is_sparse() && !second.is_sparse()) {
    size_ = first.cols();
    a_.resize(size_);
    b_.resize(size_);
    for_each_value(first, i, [&](std::size_t column, double value) { a_[column] = value; });
    for_each_value(second, j, [&](std::size_t column, double value) { b_[column] = value; });
    return;
  }
  stored_.clear();
  a_.clear();
  b_.clear();
  for_each_value(first, i, [&](std::size_t column, double value) { stored_.emplace_back(column, value); });
  const auto append = [&](double a, double b) {
    a_.push_back(a);
    b_.push_back(b);
  };
  auto next = stored_.begin();
  for_each_value(second, j, [&](std::size_t column, double value) {
    for (; next != stored_.end() && next->first < column; ++next) append(next->second, 0);
    append(next != stored_.end() && next->first == column ? (next++)->second : 0, value);
  });
  for (; next != stored_.end(); ++next) append(next->second, 0);
  size_ = a_.size();
}

}  // namespace covey
