// Holds a model's prototypes as the kernels want them, and runs passes over the rows.
#pragma once

#include <cstdint>

#include "core/buffer.hpp"
#include "core/split_mix.hpp"
#include "core/team.hpp"
#include "covey/lvq.hpp"
#include "lvq/examples.hpp"
#include "simd/lvq_kernels.hpp"

namespace covey {

/// How a step of LVQ1 or OLVQ1 finds its prototype. It never changes a result.
enum class LvqSearch { fastest, batch };

class Trainer {
 public:
  /// `model` has been prepared for `examples`. All three arguments must outlive the trainer.
  Trainer(LvqModel& model, const Examples& examples, const LvqOptions& options,
          LvqSearch search = LvqSearch::fastest);

  /// Takes a step for each row in the examples' present order, and updates the model. Returns the weight of
  /// the rows that were misclassified when their turn came. `decay` scales the rate, the window and epsilon.
  double pass(double rate, double decay, Team& team);

 private:
  double& value(std::size_t c, std::size_t j) {
    return values_[book_.slots > 0 ? j * book_.slots + c : c * book_.stride + j];
  }

  LvqModel& model_;
  const Examples& examples_;
  const LvqOptions& options_;
  Buffer<double> values_, origin_, lowest_, highest_, rows_, exact_squares_;
  Buffer<float> framed_, norms_, framed_rows_, columns_, squares_, leeway_, distances_;
  Buffer<std::int32_t> labels_, picked_, deferred_;
  simd::Codebook book_{};
  simd::LvqScratch scratch_{};
};

/// Fisher and Yates's method. A Mersenne twister's draw would cost about as much as a step of training.
void shuffle_rows(Buffer<std::uint32_t>& order, SplitMix& stream, Team& team);

}  // namespace covey
