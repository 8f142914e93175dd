#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace tunefleet::starter {

using Numbers = std::map<std::string, double>;

// A sum of products of names, in which powers may be negative: `n * n / tile + 2`. Sizes, indices
// and launches are reckoned in these, so that they come out as expressions of the job.
class Polynomial {
 public:
  Polynomial() = default;
  Polynomial(double number);  // NOLINT(google-explicit-constructor): `size - 1` reads best.
  explicit Polynomial(const std::string& name);

  friend Polynomial operator+(Polynomial left, const Polynomial& right);
  friend Polynomial operator*(const Polynomial& left, const Polynomial& right);
  friend Polynomial operator-(const Polynomial& left, const Polynomial& right) {
    return left + right * -1;
  }
  friend bool operator==(const Polynomial&, const Polynomial&) = default;

  // Nothing unless the divisor is a single term.
  [[nodiscard]] std::optional<Polynomial> Over(const Polynomial& divisor) const;

  [[nodiscard]] std::vector<Polynomial> Terms() const;
  [[nodiscard]] std::size_t term_count() const { return terms_.size(); }
  [[nodiscard]] std::set<std::string> Names() const;
  [[nodiscard]] bool Has(const std::string& name) const { return Names().contains(name); }

  // What the first power of `name` is multiplied by.
  [[nodiscard]] Polynomial FactorOf(const std::string& name) const;

  // With `value` for `name`. To divide by a sum is to divide by one of its terms.
  [[nodiscard]] Polynomial With(const std::string& name, const Polynomial& value) const;

  // A name that `numbers` lacks counts as 1.
  [[nodiscard]] double ValueAt(const Numbers& numbers) const;

  // As an expression of a job file, in which a quotient is rounded up or down.
  [[nodiscard]] std::string Text(bool rounds_up = true) const;

 private:
  using Powers = std::map<std::string, int>;

  void Add(Powers powers, double coefficient);

  std::map<Powers, double> terms_;
};

}  // namespace tunefleet::starter
