#include "client/starter/polynomial.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace tunefleet::starter {
namespace {

constexpr double kNegligible = 1e-9;
constexpr int kLargestDenominator = 1 << 16;

// Of a term without its sign.
std::string TermText(const std::map<std::string, int>& powers, double size, bool rounds_up) {
  int denominator = 1;
  while (denominator < kLargestDenominator &&
         std::abs(size * denominator - std::round(size * denominator)) > kNegligible) {
    ++denominator;
  }
  const double numerator = std::max(std::round(size * denominator), 1.0);
  std::vector<std::string> above;
  std::vector<std::string> below;
  if (numerator != 1) above.push_back(fmt::format("{:.0f}", numerator));
  if (denominator != 1) below.push_back(std::to_string(denominator));
  for (const auto& [name, power] : powers) {
    std::vector<std::string>& side = power > 0 ? above : below;
    side.insert(side.end(), std::abs(power), name);
  }
  std::string text = above.empty() ? "1" : fmt::format("{}", fmt::join(above, " * "));
  if (below.empty()) return text;
  if (rounds_up) return fmt::format("ceil_div({}, {})", text, fmt::join(below, " * "));
  if (below.size() == 1) return fmt::format("{} // {}", text, below[0]);
  return fmt::format("{} // ({})", text, fmt::join(below, " * "));
}

}  // namespace

Polynomial::Polynomial(double number) { Add({}, number); }

Polynomial::Polynomial(const std::string& name) { Add({{name, 1}}, 1); }

void Polynomial::Add(Powers powers, double coefficient) {
  std::erase_if(powers, [](const auto& entry) { return entry.second == 0; });
  if (std::abs(terms_[powers] += coefficient) < kNegligible) terms_.erase(powers);
}

Polynomial operator+(Polynomial left, const Polynomial& right) {
  for (const auto& [powers, coefficient] : right.terms_) left.Add(powers, coefficient);
  return left;
}

Polynomial operator*(const Polynomial& left, const Polynomial& right) {
  Polynomial product;
  for (const auto& [left_powers, left_coefficient] : left.terms_) {
    for (const auto& [right_powers, right_coefficient] : right.terms_) {
      Polynomial::Powers powers = left_powers;
      for (const auto& [name, power] : right_powers) powers[name] += power;
      product.Add(powers, left_coefficient * right_coefficient);
    }
  }
  return product;
}

std::optional<Polynomial> Polynomial::Over(const Polynomial& divisor) const {
  if (divisor.terms_.size() != 1) return std::nullopt;
  Powers powers = divisor.terms_.begin()->first;
  for (auto& [name, power] : powers) power = -power;
  Polynomial inverse;
  inverse.Add(powers, 1 / divisor.terms_.begin()->second);
  return *this * inverse;
}

std::vector<Polynomial> Polynomial::Terms() const {
  std::vector<Polynomial> terms;
  terms.reserve(terms_.size());
  for (const auto& [powers, coefficient] : terms_) terms.emplace_back().Add(powers, coefficient);
  return terms;
}

std::set<std::string> Polynomial::Names() const {
  std::set<std::string> names;
  for (const auto& [powers, coefficient] : terms_) {
    for (const auto& [name, power] : powers) names.insert(name);
  }
  return names;
}

Polynomial Polynomial::FactorOf(const std::string& name) const {
  Polynomial factor;
  for (const auto& [powers, coefficient] : terms_) {
    Powers rest = powers;
    if (rest[name]-- == 1) factor.Add(rest, coefficient);
  }
  return factor;
}

Polynomial Polynomial::With(const std::string& name, const Polynomial& value) const {
  const Polynomial inverse =
      value.terms_.empty() ? 1 : Polynomial(1).Over(value.Terms().back()).value_or(1);
  Polynomial sum;
  for (const auto& [powers, coefficient] : terms_) {
    Powers rest = powers;
    const int power = std::exchange(rest[name], 0);
    Polynomial term;
    term.Add(rest, coefficient);
    for (int i = 0; i < std::abs(power); ++i) term = term * (power > 0 ? value : inverse);
    sum = sum + term;
  }
  return sum;
}

double Polynomial::ValueAt(const Numbers& numbers) const {
  double sum = 0;
  for (const auto& [powers, coefficient] : terms_) {
    double term = coefficient;
    for (const auto& [name, power] : powers) {
      if (numbers.contains(name)) term *= std::pow(numbers.at(name), power);
    }
    sum += term;
  }
  return sum;
}

std::string Polynomial::Text(bool rounds_up) const {
  std::vector<std::pair<Powers, double>> terms(terms_.begin(), terms_.end());
  // What is added comes first, and the longest products first among that.
  std::ranges::stable_sort(terms, std::greater(), [](const auto& term) {
    int degree = 0;
    for (const auto& [name, power] : term.first) degree += std::abs(power);
    return std::pair(term.second > 0, degree);
  });
  std::string text;
  for (const auto& [powers, coefficient] : terms) {
    if (!text.empty() || coefficient < 0) text += coefficient < 0 ? " - " : " + ";
    text += TermText(powers, std::abs(coefficient), rounds_up);
  }
  return text.empty() ? "0" : text;
}

}  // namespace tunefleet::starter
