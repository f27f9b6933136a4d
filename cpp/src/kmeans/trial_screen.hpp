// One pass over the rows that tries all of a seeding step's candidates. It bounds what each could gain and
// marks the rows that each may bring nearer, so that few float64 distances are needed afterwards.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/team.hpp"
#include "core/weights.hpp"
#include "search/points.hpp"

namespace covey {

class TrialScreen {
 public:
  virtual ~TrialScreen() = default;

  /// The most that each candidate row can lower the potential.
  virtual std::vector<double> try_candidates(const std::vector<std::size_t>& candidates) = 0;

  /// Lists the rows of a block, counted from its start, that candidate number `trial` may bring nearer.
  /// `rows` has room for the block's size plus 8.
  virtual std::size_t list_hits(std::size_t trial, std::size_t block, std::uint32_t* rows) const = 0;

  /// Takes in new values of `closest` for some rows of a block.
  virtual void closest_changed(std::size_t block, const std::uint32_t* rows, std::size_t count) = 0;
};

/// `closest` is each row's squared distance to its nearest seed, which the caller keeps up to date. The
/// blocks' size is a multiple of 64.
std::unique_ptr<TrialScreen> make_trial_screen(const Points& points, const Weights& weights,
                                               const double* closest, Blocks blocks, std::size_t trials,
                                               Team& team);

}  // namespace covey
