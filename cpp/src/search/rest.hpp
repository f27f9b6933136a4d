#pragma once

#include <cstddef>

namespace covey {

/// Lets a thread do without a screen that has stopped paying, for a few batches. No screen changes a result.
class Rest {
 public:
  void begin() { batches_left_ = 16; }

  /// Whether the next batch goes without. Ask once for each.
  bool covers_next_batch() {
    if (batches_left_ == 0) return false;
    --batches_left_;
    return true;
  }

 private:
  std::size_t batches_left_ = 0;
};

}  // namespace covey
