#pragma once

#include <cstddef>
#include <cstdint>

#include "tests/doubles/card.h"

namespace tunefleet::doubles {

// One context's hold on a card. Processes with the same TUNEFLEET_DOUBLE_NODE see each other's, as
// locks on ranges of a file, so a hold ends with its process.
class CardUse {
 public:
  explicit CardUse(const Card& card);
  CardUse(const CardUse&) = delete;
  CardUse& operator=(const CardUse&) = delete;
  ~CardUse();

  // False if the card is in exclusive-process mode and was taken.
  [[nodiscard]] bool admitted() const { return admitted_; }

  [[nodiscard]] bool Take(std::size_t bytes);  // False if that much is not free.
  void GiveBack(std::size_t bytes);

 private:
  void Publish() const;

  int file_ = -1;
  std::int64_t place_;
  std::size_t bytes_ = 0;
  bool admitted_ = true;
};

}  // namespace tunefleet::doubles
